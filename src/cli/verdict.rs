//! Shows how a run or a merge went.

use super::terminal;
use crate::diagnostic::Diagnostic;
use crate::scenario::{Folder, Scenario, Shard, Tally};

pub fn points(count: usize) -> String {
    terminal::counted(count, "point")
}

/// Returns whether every point is ok and all was written.
pub fn show(
    scenario: &Scenario,
    folder: &Folder,
    shard: Option<Shard>,
    outcome: Result<Tally, Diagnostic>,
) -> bool {
    let shown = outcome.and_then(|tally| {
        terminal::print(tables(scenario, &tally))?;
        notes(&tally, folder, shard);
        Ok(tally.failed() == 0)
    });
    shown.inspect_err(terminal::error).unwrap_or(false)
}

fn tables(scenario: &Scenario, tally: &Tally) -> String {
    let mut text = match scenario.title() {
        "" => String::new(),
        title => format!("{}\n\n", title.replace(char::is_control, " ")),
    };
    text += &tally.table.to_terminal(usize::MAX);
    if let hidden @ 1.. = tally.points() - tally.table.rows.len() {
        text += &format!("\n... and {hidden} more");
    }
    if let Some(summary) = &tally.summary {
        text += &format!("\n\nSummary\n\n{}", summary.to_terminal(usize::MAX));
    }
    text
}

fn notes(tally: &Tally, folder: &Folder, shard: Option<Shard>) {
    tally.warnings.iter().for_each(terminal::warn);
    tally.failures.iter().for_each(terminal::note);
    let counts: Vec<String> =
        tally.counts.iter().map(|(status, count)| format!("{count} {status}")).collect();
    let counts = match tally.points() {
        0 => points(0),
        all => format!("{}: {}", points(all), counts.join(", ")),
    };
    let folder = folder.0.display();
    terminal::note(match shard {
        Some(shard) => {
            format!("shard {shard}, {counts}; `warpsim merge` writes the whole to {folder}")
        }
        None if !tally.printed.is_empty() => {
            format!("{counts}; results in {folder}, printf output in its stdout/")
        }
        None => format!("{counts}; results in {folder}"),
    });
}
