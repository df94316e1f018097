//! Refuses a `save` that would replace a file that the sweep reads, or saves at another point.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use super::Scenario;
use super::format::{Buffer, Text};
use super::point::Point;
use crate::diagnostic::Diagnostic;

pub fn check(scenario: &Scenario) -> Result<(), Diagnostic> {
    let buffers = scenario.document.workloads.values().flat_map(|workload| &workload.buffers);
    let saves: Vec<&Text> = buffers.filter_map(|buffer| buffer.save.as_ref()).collect();
    if let Some(save) = saves.iter().find(|save| !save.text.to_lowercase().ends_with(".npy")) {
        return Err(save.place.error("`save` writes a .npy file").help("end the name in .npy"));
    }
    if saves.is_empty() {
        return Ok(());
    }
    let points = || (0..scenario.len()).map(|number| (number, scenario.point(number)));
    let read: HashSet<PathBuf> = points().flat_map(|(_, point)| read_at(&point)).collect();
    let read: HashSet<PathBuf> = read.iter().map(|path| resolved(path)).collect();
    let mut saved: HashMap<PathBuf, (usize, &str)> = HashMap::new();
    for (number, point) in points() {
        for Buffer { name, save, .. } in &point.workload.buffers {
            // A point whose name has no value saves nothing, and says so itself.
            let Some((save, Ok(path))) = save.as_ref().map(|own| (own, point.save_path(own)))
            else {
                continue;
            };
            let file = resolved(&path);
            let shown = path.display();
            if read.contains(&file) {
                let message =
                    format!("this would replace a file that the scenario reads: `{shown}`");
                return Err(save.place.error(message).help("save under another name"));
            }
            if let Some((earlier, other)) = saved.insert(file, (number, &name.text)) {
                let (who, remedy) = if earlier == number {
                    (format!("`{other}` and `{}`", name.text), "give each buffer its own name")
                } else {
                    (format!("points {earlier} and {number}"), "put `{point}` in the name")
                };
                return Err(save
                    .place
                    .error(format!("{who} would both save `{shown}`"))
                    .help(remedy));
            }
        }
    }
    Ok(())
}

fn read_at(point: &Point<'_>) -> Vec<PathBuf> {
    let files = point.workload.arrays(point.workload.all_steps());
    files.filter_map(|file| point.path(file).ok()).collect()
}

/// One spelling for a file, even if it or its folders are not there yet.
fn resolved(path: &Path) -> PathBuf {
    if let Ok(real) = Path::new(".").join(path).canonicalize() {
        return real;
    }
    let mut components = path.components();
    let Some(last) = components.next_back() else { return path.into() };
    let mut folder = resolved(components.as_path());
    match last {
        Component::ParentDir => _ = folder.pop(),
        name => folder.push(name),
    }
    folder.canonicalize().unwrap_or(folder)
}
