//! The kernels of a CUDA course get the verdict that the course gives, with or without what-ifs.

use std::path::PathBuf;

use super::{Explained, assert_says, bottlenecks, explain_file};
use crate::support::{fixture, warpsim};

/// A file of its own, or else a case of `textbook.toml`.
pub fn scenario(name: &str) -> (PathBuf, Vec<String>) {
    match fixture(&format!("advice/{name}.toml")) {
        own if own.is_file() => (own, Vec::new()),
        _ => (fixture("advice/textbook.toml"), vec![format!("--set=case={name}")]),
    }
}

fn explained(name: &str, options: &[&str]) -> Explained {
    let (path, case) = scenario(name);
    let all: Vec<&str> = case.iter().map(String::as_str).chain(options.iter().copied()).collect();
    explain_file(&path, &all)
}

/// The text with the what-ifs, once both it and that without them have said the `phrases`.
#[track_caller]
fn told_either_way(name: &str, phrases: &[&str]) -> Explained {
    let from_counters = explained(name, &["--no-what-ifs"]).text;
    assert_says(&from_counters, &["from counters alone"]);
    let simulated = explained(name, &[]);
    for text in [&from_counters, &simulated.text] {
        assert_says(text, phrases);
        assert!(!text.contains("atomic") && !text.contains("float4"), "{text}");
    }
    simulated
}

#[test]
fn a_thread_for_each_row_is_bound_by_uncoalesced_loads_before_its_few_blocks() {
    let phrases = [
        "is bound by uncoalesced loads. A warp's load at advice.cu:13 takes 32 sectors where 4 would do",
        "Also By too few blocks",
        "and a store takes 4 sectors.",
    ];
    let text = told_either_way("row_sum", &phrases).text;
    assert!(!text.contains("needs about"), "{text}");
}

#[test]
fn a_naive_transpose_is_bound_by_its_stores_and_their_sectors_are_counted_apart() {
    let explained =
        told_either_way("flip_naive", &["by uncoalesced stores. A warp's store at advice.cu:27"]);
    let lines = explained.rows("lines.csv");
    let sum =
        |column: &str| lines.iter().map(|line| line[column].parse::<u64>().unwrap()).sum::<u64>();
    let warps = 256 * 256 / 32;
    let columns = ["global_load_sectors", "global_store_sectors", "excess_sectors"];
    assert_eq!(columns.map(sum), [4 * warps, 32 * warps, 28 * warps]);
}

#[test]
fn a_strided_read_is_bound_by_its_stride_though_it_saturates_dram() {
    told_either_way("strided", &["is bound by uncoalesced loads"]);
}

#[test]
fn a_table_in_constant_memory_is_bound_by_lanes_that_index_it_apart() {
    told_either_way(
        "lookup",
        &["by lanes that index constant memory apart. A warp's load at advice.cu:6"],
    );
}

#[test]
fn an_unpadded_tile_is_told_of_its_conflicts_and_a_padded_one_that_it_is_good() {
    told_either_way("flip_unpadded", &["is bound by shared-memory bank conflicts", "advice.cu:35"]);
    let text = told_either_way("flip", &["is near what memory allows", "little to mend"]).text;
    assert!(!text.contains("Also") && !text.contains("latency"), "{text}");
}

#[test]
fn a_kernel_under_a_register_cap_is_bound_by_its_spills() {
    told_either_way("crowded", &["is bound by register spills. With 32 registers", "advice.cu:62"]);
}

#[test]
fn work_for_one_lane_in_eight_gains_nearly_eight_times_without_divergence() {
    let gain = told_either_way("lonely", &["is bound by branch divergence", "advice.cu:49"])
        .number_after("no divergence");
    assert!((4.0..8.0).contains(&gain), "{gain}");
}

#[test]
fn a_naive_product_is_told_to_reuse_what_it_loads() {
    told_either_way("product", &["is bound by the load/store unit", "advice.cu:72", "Tile it"]);
}

#[test]
fn the_usual_bottlenecks_are_found_from_counters_alone() {
    for (limit, cause) in [
        ("latency", "memory latency"),
        ("arithmetic", "the FP64 pipe"),
        ("divergence", "branch divergence"),
        ("bank_conflicts", "shared-memory bank conflicts"),
        ("barriers", "barriers"),
    ] {
        super::bound_by(cause, limit, &[super::SMALL, "--no-what-ifs"]);
    }
}

#[test]
fn time_in_a_library_is_opened_by_inlined_function() {
    let brief = explained("block_sum", &["--no-what-ifs"]);
    assert_says(&brief.text, &["WarpReduceShfl::ReduceStep", "add --open library.cu:10"]);
    let opened = explained("block_sum", &["--no-what-ifs", "--open", "library.cu:10"]);
    let share = |name: &str| -> f64 {
        let (_, rest) = opened.text.split_once("main stall").unwrap().1.split_once(name).unwrap();
        rest.split('%').next().unwrap().trim().parse().unwrap()
    };
    assert_eq!(share("library.cu:10"), share("BlockReduce::Sum"));

    let lines = opened.rows("lines.csv");
    let cycles = |wanted: &str| -> f64 {
        let within = lines.iter().filter(|line| line["inlined_functions"].contains(wanted));
        within.map(|line| line["warp_cycles"].parse::<f64>().unwrap()).sum()
    };
    let step = "WarpReduceShfl::ReduceStep";
    assert!((100.0 * cycles(step) / cycles("") - share(step)).abs() <= 0.5);
    let shuffles: Vec<_> = lines.iter().filter(|line| line["ptx"].contains("shfl")).collect();
    assert_eq!(shuffles.len(), 5);
    for line in shuffles {
        assert_eq!([&line["source_line"], &line["inlined_file"]], ["10", "warp_reduce_shfl.cuh"]);
    }
}

#[test]
fn a_name_that_cannot_be_opened_is_refused_with_the_nearest() {
    let out = tempfile::tempdir().unwrap();
    let (path, case) = scenario("block_sum");
    let mut command = warpsim();
    command.arg("explain").arg(path).args(case).arg("--out").arg(out.path());
    let run = command.args(["--no-what-ifs", "--open", "BlockReduce::Sun"]).assert().code(2);
    assert_says(&String::from_utf8_lossy(&run.get_output().stderr), &["BlockReduce::Sum"]);
}

#[test]
fn two_versions_of_a_kernel_are_set_side_by_side() {
    let both = explained("flip_naive", &["--versus", "case=flip_unpadded"]);
    let [naive, tiled] = ["flip_naive", "flip_unpadded"]
        .map(|name| explained(name, &["--no-what-ifs"]).number_after("threads,"));
    assert!((both.number_after("The second is") - naive / tiled).abs() < 0.01, "{}", both.text);
    assert_says(&both.text, &["a global store takes 32 sectors where 4 would do 4 sectors"]);
    for (folder, kernel) in [("", "flip_naive"), ("versus/", "flip_unpadded")] {
        assert_eq!(both.rows(&format!("{folder}lines.csv"))[0]["kernel"], kernel);
        assert_says(&both.file(&format!("{folder}report.html")), &["The second is"]);
    }
    let (other, _) = scenario("lookup");
    let files = explained("row_sum", &[other.to_str().unwrap(), "--no-what-ifs"]);
    assert_says(&files.text, &["Point row_sum.toml lookup.toml", "from counters alone"]);
}

#[test]
fn a_card_that_was_changed_is_not_shown_as_the_card() {
    for (sets, shown) in [
        ("", "v100:"),
        ("gpu.sms=80", "v100:"),
        ("gpu.sms=5", "v100 (cut to 5 of 80 SMs):"),
        ("gpu.scale=0.0625", "v100 (scaled to 5 of 80 SMs, with L2 and DRAM):"),
        ("gpu.l2.kib=3072 gpu.scheduler=lrr", "v100 (scheduler=lrr, l2.kib=3072):"),
    ] {
        let sets = sets.split_whitespace().map(|set| format!("--set={set}"));
        let mut options = vec!["--set=limit=few_blocks".to_owned(), "--no-what-ifs".to_owned()];
        options.extend(sets);
        let options: Vec<&str> = options.iter().map(String::as_str).collect();
        let explained = explain_file(&bottlenecks(), &options);
        for text in [&explained.text, &explained.file("report.html")] {
            assert_says(text, &[&format!("doubles on {shown}")]);
        }
    }
}
