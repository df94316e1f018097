//! lines.csv: a row for each PTX line of each kernel. The counts sum to the point's totals.

use std::collections::BTreeMap;
use std::path::Path;

use super::accesses::Direction;
use super::lines::{LineKey, Lines, key_of, warp_cycles};
use super::profile::{KernelProfile, Profile};
use super::words::tidied;
use crate::expr::Value;
use crate::report::Table;
use crate::stats::{InstructionFigures, Stall};

const BEFORE_STALLS: &str = "kernel ptx_file ptx_line ptx source_file source_line source \
    warp_instructions thread_instructions active_lanes divergent_branches global_requests \
    global_sectors sectors_per_request shared_bank_conflicts warp_cycles";
const AFTER_STALLS: &str = "global_load_requests global_load_sectors global_store_requests \
    global_store_sectors excess_sectors constant_replays inlined_file inlined_line inlined_functions";

pub fn lines_table(profile: &Profile, folder: &Path) -> Table {
    let names = |text: &'static str| text.split_whitespace().map(String::from);
    let stalls = Stall::ALL.map(|stall| format!("{}_cycles", stall.metric_name()));
    let columns = names(BEFORE_STALLS).chain(stalls).chain(names(AFTER_STALLS)).collect();
    let mut rows = Vec::new();
    for kernel in &profile.kernels {
        let name = kernel.name();
        let lines = Lines::of(kernel, folder);
        let by_direction = Direction::BOTH.map(|direction| requests_by_line(kernel, direction));
        for (&key, figures) in &lines.ptx {
            let mut row = vec![name.as_str().into()];
            row.extend(place(&lines, key));
            row.extend(counts(figures));
            row.extend(figures.stalls.map(Value::from));
            for requests in &by_direction {
                let own = requests.get(&key).cloned().unwrap_or_default();
                row.extend([own.global_requests, own.global_sectors].map(Value::from));
            }
            row.extend([figures.excess_sectors, figures.constant_replays].map(Value::from));
            row.extend(inlining(&lines, key));
            rows.push(row);
        }
    }
    Table { columns, rows }
}

fn requests_by_line(
    kernel: &KernelProfile,
    direction: Direction,
) -> BTreeMap<LineKey, InstructionFigures> {
    let mut by_line: BTreeMap<LineKey, InstructionFigures> = BTreeMap::new();
    for (inst, figures) in kernel.instructions() {
        if Direction::of(&inst.op) == direction {
            by_line.entry(key_of(inst.origin)).or_default().add(figures);
        }
    }
    by_line
}

fn place(lines: &Lines, (ptx, cuda): LineKey) -> Vec<Value> {
    let text = |text: &str| Value::from(tidied(text).trim_start());
    let mut cells = vec![lines.ptx_file().into(), u64::from(ptx).into(), text(lines.ptx_text(ptx))];
    cells.extend(match cuda {
        Some(line) => [
            lines.cuda_file(line.0).into(),
            u64::from(line.1).into(),
            text(lines.cuda_text(line).unwrap_or("")),
        ],
        None => [const { Value::Missing }; 3],
    });
    cells
}

fn counts(figures: &InstructionFigures) -> [Value; 9] {
    let mean = |sum: u64, count: u64| {
        if count > 0 { (sum as f64 / count as f64).into() } else { Value::Missing }
    };
    [
        figures.issues.into(),
        figures.active_lanes.into(),
        mean(figures.active_lanes, figures.issues),
        figures.divergences.into(),
        figures.global_requests.into(),
        figures.global_sectors.into(),
        mean(figures.global_sectors, figures.global_requests),
        figures.bank_conflicts.into(),
        warp_cycles(figures).into(),
    ]
}

fn inlining(lines: &Lines, (ptx, cuda): LineKey) -> [Value; 3] {
    let calls = lines.calls(ptx, cuda);
    let Some(innermost) = calls.last() else { return [const { Value::Missing }; 3] };
    let functions: Vec<&str> = calls.iter().map(|call| &*call.function).collect();
    let (file, line) = innermost.line;
    [lines.cuda_file(file).into(), u64::from(line).into(), functions.join(" > ").as_str().into()]
}
