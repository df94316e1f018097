//! One SM's warps in the Trace Event format, which Perfetto and Chrome's trace viewer read.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde_json::json;

use super::lines::cuda_line;
use super::listing::tidied;
use super::profile::KernelProfile;
use super::summary::Summary;
use crate::diagnostic::Diagnostic;
use crate::stats::Record;

/// A track for each warp slot. The viewers resolve no less than a nanosecond, which is longer
/// than a cycle, so a cycle is written as a microsecond.
pub fn write_trace(
    mut out: impl Write,
    summary: &Summary,
    kernel: &KernelProfile,
    record: &Record,
) -> io::Result<()> {
    let (sm, recording, lines) = (record.sm, &kernel.longest.recording, &summary.lines);
    let about = json!({ "kernel": kernel.name(), "clock_mhz": kernel.config.clock_mhz, "truncated": recording.truncated });
    let name = format!("SM {sm} (1 us is 1 cycle)");
    let process = json!({ "ph": "M", "pid": sm, "name": "process_name", "args": { "name": name } });
    write!(out, "{{\"otherData\":{about},\"traceEvents\":[\n{process}")?;
    let mut slots = BTreeSet::new();
    for event in &recording.timeline {
        // Thread 0 is a special one to Perfetto.
        let track = event.slot + 1;
        if slots.insert(track) {
            let name = json!({ "name": format!("warp slot {:02}", event.slot) });
            write!(
                out,
                ",\n{}",
                json!({ "ph": "M", "pid": sm, "tid": track, "name": "thread_name", "args": name })
            )?;
        }
        let slice = |name: &str, category, start: u64, cycles: u64| json!({ "ph": "X", "pid": sm, "tid": track, "name": name, "cat": category, "ts": start, "dur": cycles });
        let mut start = event.cycle - event.waits().map(|(_, cycles)| cycles).sum::<u64>();
        for (stall, cycles) in event.waits() {
            write!(out, ",\n{}", slice(stall.name(), "stall", start, cycles))?;
            start += cycles;
        }
        let origin = kernel.kernel.program().insts[event.pc as usize].origin;
        let mut issue = slice(&tidied(lines.ptx_text(origin.ptx_line)), "issue", event.cycle, 1);
        issue["args"] = json!({
            "line": lines.place(origin.ptx_line, cuda_line(origin)),
            "block": event.block,
            "warp": event.warp,
            "lanes": format!("{:#x}", event.lanes),
        });
        write!(out, ",\n{issue}")?;
    }
    writeln!(out, "\n]}}")?;
    out.flush()
}

impl KernelProfile {
    /// Says so if the trace is empty, or ends before its span does.
    pub fn trace_gap(&self, record: &Record) -> Option<Diagnostic> {
        let recording = &self.longest.recording;
        let message = match recording.timeline.last() {
            None => format!(
                "SM {} issues nothing in that span; the launch takes {} cycles",
                record.sm, self.longest.cycles
            ),
            Some(last) if recording.truncated => {
                format!(
                    "the trace ends at cycle {}, at its limit of {} issues",
                    last.cycle, record.max_events
                )
            }
            Some(_) => return None,
        };
        Some(Diagnostic::new(message).help("choose another span with --cycles"))
    }
}
