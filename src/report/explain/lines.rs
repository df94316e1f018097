//! Figures for each line of the PTX and of its CUDA source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::inlined::{Call, calls_by_line};
use super::profile::KernelProfile;
use crate::diagnostic::Source;
use crate::program::Origin;
use crate::stats::InstructionFigures;

/// A `.file` directive may name any file, and only source code belongs in a page that is passed on.
const SOURCE_EXTENSIONS: [&str; 16] = [
    "cu", "cuh", "h", "hh", "hpp", "hxx", "inl", "c", "cc", "cpp", "cxx", "hip", "cl", "py", "jl",
    "rs",
];

/// A `.file` number and a line.
pub type CudaLine = (u32, u32);
/// A PTX line, and the CUDA line that it counts for.
pub type LineKey = (u32, Option<CudaLine>);

pub struct Lines {
    /// The lines that issued something.
    pub ptx: BTreeMap<LineKey, InstructionFigures>,
    pub cuda: BTreeMap<CudaLine, InstructionFigures>,
    ptx_source: Arc<Source>,
    /// By PTX line.
    inlined: BTreeMap<u32, Vec<Call>>,
    /// By `.file` number: the name without its folder, and the text if it was found.
    files: BTreeMap<u32, (String, Option<Arc<Source>>)>,
}

pub fn cuda_line(origin: Origin) -> Option<CudaLine> {
    origin.source.filter(|&(_, line)| line > 0)
}

pub fn key_of(origin: Origin) -> LineKey {
    (origin.ptx_line, cuda_line(origin))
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
            inlined: calls_by_line(
                &module.source,
                &kernel.instructions().map(|(inst, _)| inst.origin.ptx_line).collect(),
            ),
            files: BTreeMap::new(),
        };
        for (inst, figures) in kernel.instructions() {
            lines.ptx.entry(key_of(inst.origin)).or_default().add(figures);
            if let Some(cuda) = cuda_line(inst.origin) {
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

    pub fn cuda_place(&self, (file, number): CudaLine) -> String {
        format!("{}:{number}", self.cuda_file(file))
    }

    /// The CUDA line as `file:line`, or else the PTX line.
    pub fn place(&self, ptx: u32, cuda: Option<CudaLine>) -> String {
        match cuda {
            Some(cuda) => self.cuda_place(cuda),
            None => format!("{}:{ptx}", self.ptx_file()),
        }
    }

    /// The functions that a PTX line was inlined through since its CUDA line, outermost first.
    pub fn calls(&self, ptx: u32, cuda: Option<CudaLine>) -> &[Call] {
        let calls = self.inlined.get(&ptx).map_or(&[][..], Vec::as_slice);
        // A function of the same file has its own lines.
        let own = calls.iter().rposition(|call| Some(call.line.0) == cuda.map(|line| line.0));
        &calls[own.map_or(0, |at| at + 1)..]
    }
}
