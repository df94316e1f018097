//! The trace and the page's timeline account for every cycle of every warp.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Explained, SMALL, explain, explain_file, own_kernel};

#[derive(Debug, PartialEq)]
struct Slice {
    track: u64,
    stall: String,
    start: u64,
    end: u64,
}

/// By track, then in order of time.
fn slices(explained: &Explained) -> Vec<Slice> {
    let trace: Value = serde_json::from_str(&explained.file("trace.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let slice = |event: &Value| {
        let [track, start, length] = ["tid", "ts", "dur"].map(|key| event[key].as_u64().unwrap());
        let stall = event["name"].as_str().filter(|_| event["cat"] == "stall");
        Slice { track, stall: stall.unwrap_or("selected").into(), start, end: start + length }
    };
    let mut slices: Vec<Slice> = events.map(slice).collect();
    slices.sort_by_key(|slice| (slice.track, slice.start));
    slices
}

#[test]
fn the_trace_of_a_whole_gpu_sums_to_its_stalls() {
    let explained = explain("latency", &["--set=gpu.sms=1", "--no-what-ifs", "--trace"]);
    let mut traced = BTreeMap::new();
    for Slice { stall, start, end, .. } in slices(&explained) {
        *traced.entry(format!("stall_{stall}_cycles")).or_default() += end - start;
    }
    assert!(traced.contains_key("stall_drain_cycles"));
    let lines = explained.rows("lines.csv");
    for column in lines[0].keys().filter(|column| column.starts_with("stall_")) {
        let total: u64 = lines.iter().map(|line| line[column].parse::<u64>().unwrap()).sum();
        assert_eq!(traced.get(column).copied().unwrap_or(0), total, "{column}");
    }
}

#[test]
fn the_trace_of_a_span_is_that_part_of_the_whole_even_if_nothing_issues_in_it() {
    let traced = |span: &str| {
        slices(&explain("latency", &[SMALL, "--no-what-ifs", "--trace", "--cycles", span]))
    };
    for (from, to) in [(20, 900), (250, 260)] {
        let mut expected = traced("0..");
        for slice in &mut expected {
            slice.start = slice.start.max(from);
            slice.end = slice.end.min(to);
        }
        expected.retain(|slice| slice.start < slice.end);
        assert!(expected.iter().any(|slice| slice.stall == "long_scoreboard" && slice.end == to));
        assert_eq!(traced(&format!("{from}..{to}")), expected);
    }
}

#[test]
fn a_timeline_that_the_page_cuts_short_has_every_warp_to_its_end() {
    let work = "add.u32 %r1, %r1, 1;\n".repeat(3000);
    let body = format!(
        "mov.u32 %r0, %tid.x;\nsetp.lt.u32 %p, %r0, 32;\n@%p bra meet;\n{work}meet:\nbar.sync 0;"
    );
    let (_folder, path) = own_kernel("", &body, "grid = 1\nblock = 512");
    // With a trace, more is recorded than the page takes.
    for options in [&["--no-what-ifs"][..], &["--no-what-ifs", "--trace"]] {
        let explained = explain_file(&path, options);
        assert!(explained.file("report.html").contains("no room for more"));
        let timeline = &explained.page_data()["timeline"];
        let idle = timeline["warps"][0]["issues"].as_array().unwrap();
        let [.., arrives, leaves] = &idle[..] else { panic!("{idle:?}") };
        assert!(arrives[0].as_u64() < Some(100) && leaves[0].as_u64() > timeline["end"].as_u64());
    }
}
