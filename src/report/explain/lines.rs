//! Figures for each line of the PTX and of its CUDA source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::profile::{KernelProfile, Profile};
use crate::diagnostic::Source;
use crate::expr::Value;
use crate::program::Origin;
use crate::report::Table;
use crate::stats::{InstructionFigures, Stall};

/// A `.file` directive may name any file, and only source code belongs in a page that is passed on.
const SOURCE_EXTENSIONS: [&str; 16] = [
    "cu", "cuh", "h", "hh", "hpp", "hxx", "inl", "c", "cc", "cpp", "cxx", "hip", "cl", "py", "jl",
    "rs",
];

/// A `.file` number and a line.
pub type CudaLine = (u32, u32);

pub struct Lines {
    /// The lines that issued something.
    pub ptx: BTreeMap<(u32, Option<CudaLine>), InstructionFigures>,
    pub cuda: BTreeMap<CudaLine, InstructionFigures>,
    ptx_source: Arc<Source>,
    /// By `.file` number: the name without its folder, and the text if it was found.
    files: BTreeMap<u32, (String, Option<Arc<Source>>)>,
}

pub fn cuda_line(origin: Origin) -> Option<CudaLine> {
    origin.source.filter(|&(_, line)| line > 0)
}

pub fn warp_cycles(figures: &InstructionFigures) -> u64 {
    figures.stalls.iter().sum()
}

/// A line with its indentation; empty if there is none.
fn line_of(source: &Source, number: u32) -> &str {
    let span = source.line_span(number);
    let start = source.text()[..span.start].rfind('\n').map_or(0, |at| at + 1);
    &source.text()[start..span.end]
}

impl Lines {
    /// CUDA sources are looked for where the PTX says, beside the PTX, and in `folder`.
    pub fn of(kernel: &KernelProfile, folder: &Path) -> Self {
        let module = kernel.kernel.module();
        let mut lines = Self {
            ptx: BTreeMap::new(),
            cuda: BTreeMap::new(),
            ptx_source: Arc::clone(&module.source),
            files: BTreeMap::new(),
        };
        for (inst, figures) in kernel.instructions() {
            let cuda = cuda_line(inst.origin);
            lines.ptx.entry((inst.origin.ptx_line, cuda)).or_default().add(figures);
            if let Some(cuda) = cuda {
                lines.cuda.entry(cuda).or_default().add(figures);
            }
        }
        let beside = Path::new(module.source.name()).parent().unwrap_or(folder);
        for (number, path) in &module.files {
            let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
            let is_used = lines.cuda.range((*number, 0)..=(*number, u32::MAX)).next().is_some();
            let is_code =
                name.rsplit_once('.').is_some_and(|(_, end)| SOURCE_EXTENSIONS.contains(&end));
            let places =
                [beside.join(path), PathBuf::from(path), beside.join(name), folder.join(name)];
            let mut places = places.iter().filter(|place| is_used && is_code && place.is_file());
            lines
                .files
                .insert(*number, (name.into(), places.find_map(|place| Source::read(place).ok())));
        }
        lines
    }

    pub fn ptx_file(&self) -> &str {
        self.ptx_source.file_name()
    }

    pub fn ptx_text(&self, number: u32) -> &str {
        line_of(&self.ptx_source, number).trim_start()
    }

    pub fn cuda_file(&self, file: u32) -> &str {
        self.files.get(&file).map_or("", |(name, _)| name)
    }

    /// `None` if the file was not found.
    pub fn cuda_text(&self, (file, number): CudaLine) -> Option<&str> {
        Some(line_of(self.files.get(&file)?.1.as_ref()?, number))
    }

    /// The CUDA line as `file:line`, or else the PTX line.
    pub fn place(&self, ptx: u32, cuda: Option<CudaLine>) -> String {
        match cuda {
            Some((file, number)) => format!("{}:{number}", self.cuda_file(file)),
            None => format!("{}:{ptx}", self.ptx_file()),
        }
    }

    /// Each line's place, text and figures, costliest first: CUDA lines where the PTX has them.
    pub fn by_cost(&self) -> Vec<(String, &str, &InstructionFigures)> {
        let cuda = self.cuda.iter().map(|(&line, figures)| {
            (self.place(0, Some(line)), self.cuda_text(line).unwrap_or("").trim_start(), figures)
        });
        let bare = self.ptx.iter().filter(|((_, cuda), _)| cuda.is_none());
        let bare = bare
            .map(|(&(line, _), figures)| (self.place(line, None), self.ptx_text(line), figures));
        let mut lines: Vec<_> = cuda.chain(bare).collect();
        lines.sort_by_key(|(.., figures)| std::cmp::Reverse(warp_cycles(figures)));
        lines
    }
}

/// A row for each PTX line of each kernel. The counts sum to the point's totals.
pub fn lines_table(profile: &Profile, folder: &Path) -> Table {
    let columns = "kernel ptx_file ptx_line ptx source_file source_line source warp_instructions \
        thread_instructions active_lanes divergent_branches global_requests global_sectors \
        sectors_per_request shared_bank_conflicts warp_cycles";
    let stalls = Stall::ALL.map(|stall| format!("{}_cycles", stall.metric_name()));
    let columns = columns.split_whitespace().map(String::from).chain(stalls).collect();
    let mean = |sum: u64, count: u64| {
        if count > 0 { (sum as f64 / count as f64).into() } else { Value::Missing }
    };
    let mut rows = Vec::new();
    for kernel in &profile.kernels {
        let (name, lines) = (kernel.name(), Lines::of(kernel, folder));
        for (&(ptx, cuda), figures) in &lines.ptx {
            let text = |text: &str| Value::from(super::listing::tidied(text).trim_start());
            let mut row = vec![
                name.as_str().into(),
                lines.ptx_file().into(),
                u64::from(ptx).into(),
                text(lines.ptx_text(ptx)),
            ];
            row.extend(match cuda {
                Some(line) => [
                    lines.cuda_file(line.0).into(),
                    u64::from(line.1).into(),
                    text(lines.cuda_text(line).unwrap_or("")),
                ],
                None => [const { Value::Missing }; 3],
            });
            row.extend([
                figures.issues.into(),
                figures.active_lanes.into(),
                mean(figures.active_lanes, figures.issues),
                figures.divergences.into(),
                figures.global_requests.into(),
                figures.global_sectors.into(),
                mean(figures.global_sectors, figures.global_requests),
                figures.bank_conflicts.into(),
                warp_cycles(figures).into(),
            ]);
            rows.push(row.into_iter().chain(figures.stalls.map(Value::from)).collect());
        }
    }
    Table { columns, rows }
}
