//! `warpsim explain`, on a scenario with a kernel for each usual bottleneck.

mod advice;
mod browser;
mod history;
mod ideals;
mod lines;
mod page;
mod tensor;
mod textbook;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::warpsim;

/// Fewer SMs, where the whole card is not the point.
const SMALL: &str = "--set=gpu.sms=4";

struct Explained {
    /// The terminal's text, on one line.
    text: String,
    folder: PathBuf,
    out: TempDir,
}

impl Explained {
    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    fn rows(&self, name: &str) -> Vec<BTreeMap<String, String>> {
        csv::Reader::from_path(self.folder.join(name))
            .unwrap()
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }

    /// What the page's scripts read.
    fn page_data(&self) -> Value {
        let page = self.file("report.html");
        let (_, rest) = page.split_once("type=\"application/json\">").unwrap();
        serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
    }

    /// The number that follows `words`.
    fn number_after(&self, words: &str) -> f64 {
        let (_, rest) = self.text.split_once(words).unwrap_or_else(|| panic!("{}", self.text));
        rest.trim_start().split([' ', '×']).next().unwrap().replace(',', "").parse().unwrap()
    }
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no `{phrase}` in: {text}"));
}

fn bottlenecks() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/bottlenecks.toml")
}

fn explain_file(scenario: &Path, options: &[&str]) -> Explained {
    let out = TempDir::new().unwrap();
    let run = warpsim()
        .arg("explain")
        .arg(scenario)
        .arg("--out")
        .arg(out.path())
        .args(options)
        .assert()
        .success();
    let text = String::from_utf8(run.get_output().stdout.clone()).unwrap();
    let is_side_by_side = text.starts_with("The second");
    assert!(text.lines().count() <= 40 || is_side_by_side, "more than a screenful:\n{text}");
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    Explained { text, folder: out.path().join(scenario.file_stem().unwrap()), out }
}

fn explain(limit: &str, options: &[&str]) -> Explained {
    explain_file(&bottlenecks(), &[&["--set", &format!("limit={limit}")], options].concat())
}

#[track_caller]
fn bound_by(cause: &str, limit: &str, options: &[&str]) -> Explained {
    let explained = explain(limit, options);
    assert!(explained.text.contains(&format!("is bound by {cause}.")), "{}", explained.text);
    explained
}

/// A scenario of one step on one SM, whose kernel `k` has `body`. `rest` continues the step.
fn own_kernel(title: &str, body: &str, rest: &str) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let registers = ".reg .b32 %r<4>;\n.reg .f32 %f<2>;\n.reg .pred %p;";
    let ptx = format!(
        ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry k()\n{{\n{registers}\n{body}\nret;\n}}\n"
    );
    fs::write(folder.path().join("k.ptx"), ptx).unwrap();
    let gpu = "gpu = 'v100'\n[set]\n'gpu.sms' = 1\n'gpu.compiler.optimize' = false";
    let path = folder.path().join("own.toml");
    fs::write(
        &path,
        format!("title = '{title}'\n{gpu}\n[[step]]\nfile = 'k.ptx'\nkernel = 'k'\n{rest}"),
    )
    .unwrap();
    (folder, path)
}

#[test]
fn dependent_loads_in_few_warps_are_bound_by_latency() {
    let explained = bound_by("memory latency", "latency", &[SMALL]);
    assert!(explained.number_after("ideal memory") > 3.0);
    assert!(explained.number_after("needs about") > 2.0 * explained.number_after("and has"));
    assert!(explained.text.contains("main stall bottlenecks.cu:10 "), "{}", explained.text);
    assert!(explained.text.contains("became a select at bottlenecks.cu:10"));
}

#[test]
fn a_large_copy_is_bound_by_dram_and_gains_from_more_of_it_alone() {
    let options = ["--set=gpu.sms=16", "--set=gpu.dram.gbps=150", "--set=gpu.l2.kib=256"];
    let explained = bound_by("DRAM bandwidth", "bandwidth", &options);
    assert!(explained.number_after("twice the DRAM bandwidth") > 1.6);
    assert!(explained.number_after("twice the ALUs") < 1.1);
    assert!(explained.text.contains("DRAM is busy") && explained.number_after("nominal") == 150.0);
}

#[test]
fn double_precision_is_bound_by_its_pipe() {
    assert!(bound_by("the FP64 pipe", "arithmetic", &[SMALL]).number_after("twice the ALUs") > 1.5);
}

#[test]
fn three_paths_in_a_warp_are_bound_by_divergence() {
    bound_by("branch divergence", "divergence", &[SMALL]);
}

#[test]
fn a_column_of_shared_memory_is_bound_by_bank_conflicts() {
    let explained = bound_by("shared-memory bank conflicts", "bank_conflicts", &[SMALL]);
    assert_eq!(explained.number_after("Conflicts add"), 31.0);
    assert!(explained.text.contains("limited by shared memory"));
}

#[test]
fn warps_that_take_turns_are_bound_by_barriers_and_the_barrier_is_the_costliest_line() {
    let text = bound_by("barriers", "barriers", &[SMALL]).text;
    assert!(text.contains("main stall bottlenecks.cu:68 "), "{text}");
}

#[test]
fn a_small_grid_is_bound_by_too_few_blocks() {
    let text = bound_by("too few blocks", "few_blocks", &[]).text;
    assert!(
        text.contains("76 of the 80 SMs") && text.contains("Also By instruction latency"),
        "{text}"
    );
}

#[test]
fn empty_blocks_are_bound_by_their_dispatch() {
    let (_folder, path) = own_kernel("", "", "grid = 1000\nblock = 32");
    let text = explain_file(&path, &[]).text;
    assert!(text.contains("bound by the rate at which blocks start"), "{text}");
}

#[test]
fn one_long_block_among_short_ones_is_bound_by_uneven_work() {
    let long = "add.u32 %r1, %r1, 1;\n".repeat(300);
    let body = format!("mov.u32 %r0, %ctaid.x;\nsetp.ne.u32 %p, %r0, 0;\n@%p ret;\n{long}");
    let (_folder, path) = own_kernel("", &body, "grid = 4\nblock = 32");
    let text = explain_file(&path, &[SMALL]).text;
    assert!(text.contains("bound by uneven work"), "{text}");
}

#[test]
fn a_copy_through_one_slow_dram_bank_is_bound_by_queues() {
    let keys = ["sms=2", "l2.kib=192", "dram.channels=1", "dram.banks=1", "dram.row_lines=1"]
        .map(|key| format!("--set=gpu.{key}"));
    bound_by("queues in the memory system", "bandwidth", &keys.each_ref().map(String::as_str));
}

#[test]
fn a_dependent_chain_needs_its_latency_over_the_issue_interval_in_warps() {
    let chain = "fma.rn.f32 %f0, %f0, %f0, %f0;\n".repeat(400);
    for threads in [128, 1024] {
        let (_folder, path) = own_kernel("", &chain, &format!("grid = 1\nblock = {threads}"));
        // Each of four schedulers can issue one every 2 cycles, and each takes 4.
        let needed = explain_file(&path, &[]).number_after("needs about");
        assert!((needed - 8.0).abs() <= 1.0, "{needed} with {threads} threads");
    }
}

#[test]
fn the_lines_sum_to_the_totals_of_a_run_that_records_nothing() {
    for limit in ["divergence", "bank_conflicts", "barriers"] {
        let explained = explain(limit, &[SMALL]);
        let mut run = warpsim();
        run.arg("run").arg(bottlenecks()).args([
            SMALL,
            "--no-plots",
            "--set",
            &format!("limit={limit}"),
        ]);
        run.arg("--out").arg(explained.out.path()).assert().success();
        let (lines, results) = (explained.rows("lines.csv"), explained.rows("results.csv"));
        let sum = |column: &str| {
            lines.iter().map(|line| line[column].parse::<f64>().unwrap()).sum::<f64>()
        };
        let total = |column: &str| results[0][column].parse::<f64>().unwrap();

        assert_eq!(explained.number_after("threads,"), total("cycles"));
        for column in [
            "warp_instructions",
            "thread_instructions",
            "divergent_branches",
            "shared_bank_conflicts",
        ] {
            assert_eq!(sum(column), total(column), "{column}");
        }
        for part in ["requests", "sectors"] {
            let both =
                total(&format!("global_load_{part}")) + total(&format!("global_store_{part}"));
            assert_eq!(sum(&format!("global_{part}")), both);
        }
        for stall in results[0].keys().filter(|column| column.starts_with("stall_")) {
            assert_eq!(
                sum(&format!("{stall}_cycles")) / sum("warp_cycles"),
                total(stall),
                "{stall}"
            );
        }
    }
}

#[test]
fn a_trace_holds_the_chosen_sm_and_span_with_no_overlap_in_a_track() {
    let explained =
        explain("divergence", &[SMALL, "--trace", "--sm", "2", "--cycles", "900..1200"]);
    let trace: Value = serde_json::from_str(&explained.file("trace.json")).unwrap();
    let mut ends = BTreeMap::new();
    for event in trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X")
    {
        let [sm, track, start, length] =
            ["pid", "tid", "ts", "dur"].map(|key| event[key].as_u64().unwrap());
        assert!(sm == 2 && (event["cat"] == "stall" || (900..1200).contains(&start)), "{event}");
        assert_eq!(ends.insert(track, start + length).unwrap_or(start), start, "{event}");
    }
    assert!(ends.len() > 4);
    assert!(explained.file("report.html").contains("SM 2 in cycles 900 to "));
}

#[test]
fn a_long_kernel_of_many_lines_gives_a_small_page_that_says_what_it_leaves_out() {
    let body = format!("add.u32 %r0, %r0, 1; // {}\n", "<".repeat(300)).repeat(4000);
    let (_folder, path) = own_kernel("", &body, "grid = 1\nblock = 512");
    let page = explain_file(&path, &[]).file("report.html");
    assert!(page.len() < 5_000_000, "{} bytes", page.len());
    assert!(
        page.contains("no room for more") && page.contains("costliest 3,000 of 4,001 PTX lines")
    );
}

#[test]
fn users_text_stays_text_and_the_page_fetches_nothing() {
    let markup = "</script></title><b>&";
    let (_folder, path) =
        own_kernel(markup, &format!("mov.u32 %r0, 1; // {markup}"), "grid = 1\nblock = 1");
    let page = explain_file(&path, &[]).file("report.html");
    assert!(
        !page.contains("<b>")
            && page.matches("b&gt;&amp;").count() == 2
            && page.contains("\\u003cb>&")
    );
    assert!(!page.contains("http:") && !page.contains("https:") && !page.contains(" src="));
}

#[test]
fn launches_of_a_kernel_are_added_up_without_the_warm_up() {
    let again = "[[step]]\nfile = 'k.ptx'\nkernel = 'k'\ngrid = 1\nblock = 64\nrepeat = 3";
    let (_folder, path) =
        own_kernel("", "", &format!("grid = 9\nblock = 32\nwarmup = true\n{again}"));
    let explained = explain_file(&path, &[]);
    assert!(explained.text.contains("in 3 launches"), "{}", explained.text);
    assert_eq!(explained.rows("lines.csv")[0]["warp_instructions"], "6");
}

#[test]
fn a_point_that_fails_and_an_option_that_cannot_hold_are_told_apart() {
    let (folder, path) = own_kernel("", "trap;", "grid = 1\nblock = 1");
    for (options, status, cause) in [
        (&[][..], 1, "fault"),
        (&["--sm", "1"], 2, "no SM 1"),
        (&["--cycles", "9..3"], 2, "later one"),
    ] {
        let run = warpsim()
            .current_dir(&folder)
            .arg("explain")
            .arg(&path)
            .args(options)
            .assert()
            .code(status);
        assert!(String::from_utf8_lossy(&run.get_output().stderr).contains(cause), "{cause}");
    }
}
