//! One SM's warps in the Trace Event format, which Perfetto and Chrome's trace viewer read.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::ops::Range;

use serde_json::{Value as Json, json};

use super::lines::cuda_line;
use super::profile::KernelProfile;
use super::summary::Summary;
use super::words::tidied;
use crate::diagnostic::Diagnostic;
use crate::stats::{Excerpt, Record, Stall};

/// Thread 0 is a special one to Perfetto.
fn track_of(slot: u32) -> u32 {
    slot + 1
}

/// A track for each warp slot. The viewers resolve no less than a nanosecond, which is longer
/// than a cycle, so a cycle is written as a microsecond.
pub fn write_trace(
    mut out: impl Write,
    summary: &Summary,
    kernel: &KernelProfile,
    record: &Record,
) -> io::Result<()> {
    let (sm, lines) = (record.sm, &summary.lines);
    let excerpt = kernel.traced(record);
    let about = json!({ "kernel": kernel.name(), "clock_mhz": kernel.config.clock_mhz, "truncated": excerpt.is_truncated });
    let name = format!("SM {sm} (1 us is 1 cycle)");
    let process = json!({ "ph": "M", "pid": sm, "name": "process_name", "args": { "name": name } });
    write!(out, "{{\"otherData\":{about},\"traceEvents\":[\n{process}")?;
    let mut add = |event: Option<Json>| event.map_or(Ok(()), |event| write!(out, ",\n{event}"));

    let issuing = excerpt.issues().map(|event| event.slot);
    let slots: BTreeSet<u32> =
        issuing.chain(excerpt.retirements().map(|event| event.slot)).collect();
    for slot in slots {
        let name = json!({ "name": format!("warp slot {slot:02}") });
        add(Some(
            json!({ "ph": "M", "pid": sm, "tid": track_of(slot), "name": "thread_name", "args": name }),
        ))?;
    }
    let slice = |slot, name: &str, category: &str, cycles: &Range<u64>| {
        let Range { start, end } = excerpt.clip(cycles)?;
        Some(
            json!({ "ph": "X", "pid": sm, "tid": track_of(slot), "name": name, "cat": category, "ts": start, "dur": end - start }),
        )
    };
    for event in excerpt.issues() {
        let mut start = event.cycles().start;
        for (stall, cycles) in event.waits() {
            add(slice(event.slot, stall.name(), "stall", &(start..start + cycles)))?;
            start += cycles;
        }
        let origin = kernel.kernel.program().insts[event.pc as usize].origin;
        let text = tidied(lines.ptx_text(origin.ptx_line));
        let mut issue = slice(event.slot, &text, "issue", &(event.cycle..event.cycle + 1));
        if let Some(issue) = &mut issue {
            issue["args"] = json!({
                "line": lines.place(origin.ptx_line, cuda_line(origin)),
                "block": event.block,
                "warp": event.warp,
                "lanes": format!("{:#x}", event.lanes),
            });
        }
        add(issue)?;
    }
    for event in excerpt.retirements() {
        add(slice(event.slot, Stall::Drain.name(), "stall", &event.drain))?;
    }
    writeln!(out, "\n]}}")?;
    out.flush()
}

impl KernelProfile {
    fn traced(&self, record: &Record) -> Excerpt<'_> {
        self.longest.recording.history.excerpt(record, record.max_events)
    }

    /// Says so if the trace is empty, or ends before its span does.
    pub fn trace_gap(&self, record: &Record) -> Option<Diagnostic> {
        let excerpt = self.traced(record);
        let message = if excerpt.cycles.is_empty() {
            format!(
                "SM {} issues nothing in that span; the launch takes {} cycles",
                record.sm, self.longest.cycles
            )
        } else if excerpt.is_truncated {
            format!(
                "the trace ends at cycle {}, at its limit of {} issues",
                excerpt.cycles.end, record.max_events
            )
        } else {
            return None;
        };
        Some(Diagnostic::new(message).help("choose another span with --cycles"))
    }
}
