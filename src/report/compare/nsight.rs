//! What is particular to the CSV of NVIDIA's Nsight Compute: its names, and its long form.

use indexmap::IndexSet;

use super::sheet::{Column, Row, Sheet};
use crate::diagnostic::Diagnostic;
use crate::program::split_parameters;

/// How an export's header starts. Any amount of the program's own output may come before it.
pub const HEADER_START: &str = "\"ID\",\"Process ID\",";
/// Its names for one metric, raw and on the details page, and ours.
const METRICS: &[(&[&str], &str)] = &[
    (&["gpu__time_duration.sum", "Duration"], "time_ns"),
    (&["sm__cycles_elapsed.max", "gpc__cycles_elapsed.max", "Elapsed Cycles"], "cycles"),
    (&["smsp__inst_executed.sum", "Executed Instructions"], "warp_instructions"),
    (&["smsp__thread_inst_executed.sum"], "thread_instructions"),
    (&[ACTIVE_LANES[0], ACTIVE_LANES[1]], "simt_efficiency"),
    (&["sm__inst_executed.avg.per_cycle_elapsed", "Executed Ipc Elapsed"], "ipc_per_sm"),
    (&["smsp__inst_executed_op_branch.sum", "Branch Instructions"], "branches"),
    (&["smsp__sass_branch_targets_threads_divergent.sum"], "divergent_branches"),
    (&["launch__thread_count", "Threads"], "threads_launched"),
    (&["sm__warps_launched.sum"], "warps_launched"),
    (&["sm__maximum_warps_per_active_cycle_pct", "Theoretical Occupancy"], "occupancy"),
    (
        &["sm__warps_active.avg.pct_of_peak_sustained_active", "Achieved Occupancy"],
        "achieved_occupancy",
    ),
    (&["l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"], "global_load_requests"),
    (&["l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"], "global_store_requests"),
    (&["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"], "global_load_sectors"),
    (&["l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"], "global_store_sectors"),
    (&["l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"], "shared_bank_conflicts"),
    (&["l1tex__t_sector_hit_rate.pct", "L1/TEX Hit Rate"], "l1_hit_rate"),
    (&["lts__t_sector_hit_rate.pct", "L2 Hit Rate"], "l2_hit_rate"),
    (&["dram__bytes_read.sum"], "dram_read_bytes"),
    (&["dram__bytes_write.sum"], "dram_write_bytes"),
    (&["dram__bytes.sum.per_second", "Memory Workload Analysis: Memory Throughput"], "dram_gbps"),
];
/// Counted in lanes, where `simt_efficiency` is their share of a warp.
const ACTIVE_LANES: [&str; 2] =
    ["smsp__thread_inst_executed_per_inst_executed.ratio", "Avg. Active Threads Per Warp"];
/// What describes a launch, and the usual names of an axis that sweeps it.
const AXES: [(&str, &[&str]); 3] = [
    ("Block Size", &["block", "threads", "threads_per_block"]),
    ("Grid Size", &["grid", "blocks"]),
    (KERNEL, &["kernel"]),
];
const KERNEL: &str = "Kernel Name";
/// The columns of the long form that differ between the rows of one launch.
const SECTION: &str = "Section Name";
const ITEM: &str = "Body Item Label";
const NAME: &str = "Metric Name";
const UNIT: &str = "Metric Unit";
const VALUE: &str = "Metric Value";
const ADVICE: [&str; 2] = ["Rule ", "Estimated Speedup"];

/// Whether a cell could be part of the header of an export.
pub fn is_header(cell: &str) -> bool {
    [KERNEL, NAME, UNIT, VALUE].iter().any(|own| own.eq_ignore_ascii_case(cell))
        || counterpart(cell, false).is_some()
}

/// Our name for a metric of the profiler, which `header` may follow with a unit.
pub fn counterpart(header: &str, is_export: bool) -> Option<String> {
    let name = without_unit(header);
    // In other files, a word such as `Threads` means what their author meant.
    if !is_export && !name.contains("__") {
        return None;
    }
    let stall = name.strip_prefix("smsp__warp_issue_stalled_");
    match stall.and_then(|stall| stall.strip_suffix("_per_warp_active.pct")) {
        Some(reason) => Some(format!("stall_{reason}")),
        None => METRICS.iter().find(|(theirs, _)| theirs.contains(&name)).map(|it| it.1.into()),
    }
}

/// The axes that a column may stand for.
pub fn axes(header: &str) -> &'static [&'static str] {
    AXES.iter()
        .find(|(theirs, _)| theirs.eq_ignore_ascii_case(header))
        .map_or(&[], |(_, ours)| ours)
}

/// How many of what `header` counts make one of `metric`.
pub fn divisor(header: &str, metric: &str) -> f64 {
    let is_lanes = ACTIVE_LANES.contains(&without_unit(header)) && metric == "simt_efficiency";
    if is_lanes { 32.0 } else { 1.0 }
}

fn without_unit(header: &str) -> &str {
    header.split_once(" [").map_or(header, |(name, _)| name)
}

/// `sheet` with a row for each launch, and kernels named as a scenario names them.
pub fn by_launch(sheet: Sheet) -> Sheet {
    let mut sheet = pivoted(&sheet).unwrap_or(sheet);
    if let Some(kernel) = sheet.position(KERNEL) {
        for cell in sheet.rows.iter_mut().filter_map(|row| row.cells.get_mut(kernel)) {
            *cell = split_parameters(cell).0.to_owned();
        }
    }
    sheet
}

/// A warning if one of `groups`, whose rows are averaged, has launches of two kernels.
pub fn mixed_kernels<'a>(
    sheet: &Sheet,
    mut groups: impl Iterator<Item = &'a [&'a Row]>,
) -> Option<Diagnostic> {
    let kernel = sheet.position(KERNEL)?;
    let (one, other) = groups.find_map(|rows| {
        let mut names = rows.iter().map(|row| row.cell(kernel));
        let first = names.next()?;
        Some((first, names.find(|&name| name != first)?))
    })?;
    let warning = Diagnostic::new(format!("the kernels `{one}` and `{other}` are averaged"));
    Some(warning.help("export one kernel, with `ncu --kernel-name NAME`"))
}

/// The long form has a row for each metric of each launch; this makes the metrics columns.
fn pivoted(long: &Sheet) -> Option<Sheet> {
    let name = long.position(NAME)?;
    let value = long.position(VALUE)?;
    let optional = [SECTION, ITEM, UNIT].map(|header| long.position(header));
    let [section, item, unit] = optional.map(|at| at.unwrap_or(usize::MAX));
    let describes_launch = |&at: &usize| {
        let is_advice = ADVICE.iter().any(|start| long.columns[at].header.starts_with(start));
        !is_advice && ![section, item, name, unit, value].contains(&at)
    };
    let kept: Vec<usize> = (0..long.columns.len()).filter(describes_launch).collect();
    // Launch Statistics repeats `Block Size` and `Grid Size`.
    let is_figure =
        |row: &&Row| !row.cell(name).is_empty() && long.position(row.cell(name)).is_none();
    let mut metrics = IndexSet::new();
    let mut launches: Vec<Row> = Vec::new();
    for row in long.rows.iter().filter(is_figure) {
        let at = kept.len() + metrics.insert_full([section, item, name].map(|at| row.cell(at))).0;
        let cells = || kept.iter().map(|&at| row.cell(at));
        let goes_on =
            |launch: &Row| launch.cell(at).is_empty() && cells().eq(&launch.cells[..kept.len()]);
        if !launches.last().is_some_and(goes_on) {
            launches.push(Row::new(row.line, cells().map(Into::into).collect()));
        }
        launches.last_mut()?.put(at, row.cell(value), row.cell(unit));
    }
    let column = |[section, _, name]: [&str; 3]| Column {
        header: name.into(),
        counterpart: counterpart(&format!("{section}: {name}"), true).or(counterpart(name, true)),
    };
    let columns = kept.iter().map(|&at| long.columns[at].clone());
    let columns = columns.chain(metrics.into_iter().map(column)).collect();
    Some(Sheet { columns, rows: launches, ..*long })
}
