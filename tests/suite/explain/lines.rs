//! Which source line an instruction counts for.

use serde_json::Value;

use super::{SMALL, explain, explain_file, own_kernel};

/// The lanes that run a line of `branches` in bottlenecks.cu, by its conditions.
pub fn lanes_of_line(line: u64) -> Vec<u32> {
    let runs = |lane: &u32| match line {
        33 | 34 => *lane < 10,
        35 => *lane >= 10,
        36 | 37 => *lane >= 10 && lane.is_multiple_of(2),
        39 | 40 => *lane >= 10 && !lane.is_multiple_of(2),
        27..=32 | 43 | 44 => true,
        _ => false,
    };
    (0..32).filter(runs).collect()
}

#[test]
fn each_line_that_the_page_marks_is_one_that_those_lanes_run() {
    for model in ["independent", "stack", "exec_mask", "goto_join"] {
        let gpu = format!("--set=gpu.divergence={model}");
        let data = explain("divergence", &[&gpu, SMALL, "--no-what-ifs"]).page_data();
        let index = |value: &Value| value.as_u64().unwrap() as usize;
        let issues = data["timeline"]["warps"][0]["issues"].as_array().unwrap();
        assert!(issues.len() > 100);
        for issue in issues {
            let ptx = &data["ptx"][index(&issue[1])];
            let line = data["cuda"][index(&ptx["cuda"])]["number"].as_u64().unwrap();
            let mask = data["timeline"]["masks"][index(&issue[2])].as_str().unwrap();
            let mask = u32::from_str_radix(mask, 16).unwrap();
            let active: Vec<u32> = (0..32).filter(|lane| mask >> lane & 1 == 1).collect();
            assert_eq!(active, lanes_of_line(line), "{model}: line {line}, {ptx}");
            let is_in_an_arm = ptx["text"].as_str().unwrap().starts_with("fma");
            assert!(!is_in_an_arm || active.len() <= 11, "{model}: {ptx}");
        }
    }
}

#[test]
fn code_at_line_0_counts_for_a_line_of_its_block_or_of_the_one_that_dominates_it() {
    let body = ".loc 1 5 1\n mov.u32 %r0, %tid.x;\n setp.lt.u32 %p, %r0, 4;\n @%p bra other;
        .loc 1 6 1\n add.u32 %r1, %r0, 101;\n .loc 1 0 1\n add.u32 %r1, %r1, 102;\n bra join;
        other:\n add.u32 %r1, %r0, 103;\n .loc 1 8 1\n add.u32 %r1, %r1, 104;
        join:\n .loc 1 0 1\n add.u32 %r1, %r1, 105;";
    let (_folder, path) = own_kernel("", body, "grid = 1\nblock = 32");
    let rows = explain_file(&path, &["--no-what-ifs"]).rows("lines.csv");
    let sums = rows.iter().filter(|row| row["ptx"].starts_with("add"));
    let lines: Vec<&str> = sums.map(|row| row["source_line"].as_str()).collect();
    assert_eq!(lines, ["6", "6", "8", "8", "5"]);
}
