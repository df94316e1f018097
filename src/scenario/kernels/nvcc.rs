//! Compiles `.cu` files with the user's nvcc, and keeps what it made between runs.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, unreadable};
use crate::program::Usage;
use crate::scenario::digest::Digest;

/// Every nvcc from 11 to 13 compiles for this.
const ARCHITECTURE: &str = "-arch=sm_80";

#[derive(Serialize, Deserialize)]
pub struct Built {
    pub ptx: String,
    /// By the kernel's mangled name.
    pub usage: BTreeMap<String, Usage>,
    /// The digest of the source and of each header that is not the system's.
    sources: BTreeMap<PathBuf, String>,
}

/// Paths in `options` are relative to `folder`.
pub fn compile(file: &Path, folder: &Path, options: &[String]) -> Result<Built, Diagnostic> {
    let canonical = |path: &Path| fs::canonicalize(path).map_err(|e| unreadable(path, &e));
    let (file, folder) = (canonical(file)?, canonical(&folder.join("."))?);
    let nvcc = find()?;
    let installed = fs::metadata(&nvcc).and_then(|metadata| metadata.modified()).ok();
    let ambient = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"].map(env::var_os);
    let key = format!("{:?}", (&nvcc, installed, ambient, &file, &folder, options));
    let entry = cache_folder().map(|cache| cache.join(format!("{}.json", Digest::of(key))));
    if let Some(built) = entry.as_deref().and_then(read_entry) {
        return Ok(built);
    }
    let built = Invocation { nvcc: &nvcc, file: &file, folder: &folder, options }.run()?;
    if let Some(entry) = entry {
        // A cache that cannot be written only costs time.
        let _ = write_entry(&entry, &built);
    }
    Ok(built)
}

fn find() -> Result<PathBuf, Diagnostic> {
    let path = env::var_os("PATH").unwrap_or_default();
    let homes = ["CUDA_HOME", "CUDA_PATH"].iter().filter_map(env::var_os);
    let folders = env::split_paths(&path).chain(homes.map(|home| Path::new(&home).join("bin")));
    let mut programs =
        folders.map(|folder| folder.join(format!("nvcc{}", env::consts::EXE_SUFFIX)));
    let found = programs.find(|program| program.is_file());
    found.and_then(|program| std::path::absolute(program).ok()).ok_or_else(|| {
        Diagnostic::new("a .cu file needs nvcc, which is neither on PATH nor under CUDA_HOME").help(
            "install the CUDA toolkit, which needs no GPU (`conda install -c conda-forge \
             cuda-nvcc`), or give the output of `nvcc -ptx` from another machine",
        )
    })
}

fn cache_folder() -> Option<PathBuf> {
    let under = |variable: &str, rest: &str| {
        env::var_os(variable)
            .filter(|base| !base.is_empty())
            .map(|base| Path::new(&base).join(rest))
    };
    under("WARPSIM_CACHE", "nvcc")
        .or_else(|| under("XDG_CACHE_HOME", "warpsim/nvcc"))
        .or_else(|| under("LOCALAPPDATA", "warpsim/nvcc"))
        .or_else(|| under("HOME", ".cache/warpsim/nvcc"))
}

fn read_entry(entry: &Path) -> Option<Built> {
    let built: Built = serde_json::from_slice(&fs::read(entry).ok()?).ok()?;
    let is_unchanged = |(path, digest): (&PathBuf, &String)| {
        Digest::of_file(path).is_ok_and(|now| now.to_string() == *digest)
    };
    built.sources.iter().all(is_unchanged).then_some(built)
}

fn write_entry(entry: &Path, built: &Built) -> io::Result<()> {
    let folder = entry.parent().unwrap_or(entry);
    fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&draft, serde_json::to_vec(built)?)?;
    Ok(draft.persist(entry).map(|_| ())?)
}

struct Invocation<'a> {
    nvcc: &'a Path,
    file: &'a Path,
    folder: &'a Path,

    options: &'a [String],
}

impl Invocation<'_> {
    /// Compiles as far as machine code, for the register counts, and keeps the PTX on the way.
    fn run(&self) -> Result<Built, Diagnostic> {
        let failed = |error: io::Error| Diagnostic::new(format!("cannot run nvcc: {error}"));
        let scratch = tempfile::tempdir().map_err(failed)?;
        let has =
            |names: &[&str]| self.options.iter().any(|o| names.iter().any(|n| o.starts_with(n)));
        let mut command = Command::new(self.nvcc);
        command.current_dir(self.folder).stdin(Stdio::null());
        command.args(["-cubin", "-Xptxas", "-v", "--keep", "--keep-dir"]).arg(scratch.path());
        command.arg("-o").arg(scratch.path().join("kernel.cubin"));
        command.args(["-MMD", "-MF"]).arg(scratch.path().join("sources.d"));
        if !has(&["-arch", "--gpu-architecture", "-gencode", "--generate-code"]) {
            command.arg(ARCHITECTURE);
        }
        if !has(&["-G", "--device-debug"]) {
            command.arg("-lineinfo");
        }
        // nvcc hands its paths to a shell, which would trip on the characters of some folders.
        let file = self.file.strip_prefix(self.folder).unwrap_or(self.file);
        command.args(self.options).arg(Path::new(".").join(file));
        let output = command.output().map_err(failed)?;
        let log = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        if !output.status.success() {
            return Err(rejection(&log));
        }
        let mut built = self.collect(scratch.path(), &log).map_err(failed)?;
        if has(&["-rdc", "--relocatable-device-code", "-dc", "--device-c"]) {
            self.count_callees(scratch.path(), &log, &mut built.usage);
        }
        Ok(built)
    }

    /// Of relocatable code, ptxas counts a kernel's own registers and the linker those of its callees.
    /// A file that does not link by itself keeps the counts of ptxas.
    fn count_callees(&self, scratch: &Path, log: &str, usage: &mut BTreeMap<String, Usage>) {
        let architecture = log.split_once("' for '").and_then(|(_, rest)| rest.split_once('\''));
        let Some((architecture, _)) = architecture else { return };
        let mut command = Command::new(self.nvcc);
        command.current_dir(scratch).stdin(Stdio::null()).arg(format!("-arch={architecture}"));
        command.args(["-dlink", "-cubin", "-Xnvlink", "-v", "kernel.cubin", "-o", "linked.cubin"]);
        let Ok(output) = command.output() else { return };
        let log = [output.stderr, output.stdout].concat();
        for (name, registers) in linked_registers(&String::from_utf8_lossy(&log)) {
            if let Some(usage) = usage.get_mut(name) {
                usage.registers = usage.registers.max(registers);
            }
        }
    }

    fn collect(&self, scratch: &Path, log: &str) -> io::Result<Built> {
        let kept = fs::read_dir(scratch)?.flatten().map(|entry| entry.path());
        let ptx = kept.filter(|path| path.extension() == Some(OsStr::new("ptx"))).min();
        let ptx = fs::read(ptx.ok_or_else(|| io::Error::other("it made no PTX"))?)?;
        let rule = fs::read_to_string(scratch.join("sources.d")).unwrap_or_default();
        let headers = prerequisites(&rule).into_iter().map(|header| self.folder.join(header));
        let digest = |path: PathBuf| Some((Digest::of_file(&path).ok()?.to_string(), path));
        let sources = headers.chain([self.file.to_owned()]).filter_map(digest);
        Ok(Built {
            ptx: String::from_utf8_lossy(&ptx).into_owned(),
            usage: usage(log),
            sources: sources.map(|(digest, path)| (path, digest)).collect(),
        })
    }
}

fn rejection(log: &str) -> Diagnostic {
    const MOST_LINES: usize = 30;
    let mut lines = log.lines().filter(|line| !line.trim().is_empty());
    let first = lines.clone().find(|line| line.contains("error") || line.contains("fatal"));
    let first = first.or(lines.clone().next()).unwrap_or("it gave no reason");
    let shown: Vec<&str> = lines.by_ref().take(MOST_LINES).collect();
    Diagnostic::new(format!("nvcc failed: {}", first.trim()))
        .help(format!("nvcc said:\n{}", shown.join("\n")))
}

/// The files after the colon of a make rule.
fn prerequisites(rule: &str) -> Vec<String> {
    let files = rule.split_once(": ").map_or("", |(_, files)| files);
    let files = files.replace("\\\r\n", " ").replace("\\\n", " ").replace("\\ ", "\0");
    files.split_whitespace().map(|file| file.replace('\0', " ")).collect()
}

/// Reads the report of `ptxas -v`.
fn usage(log: &str) -> BTreeMap<String, Usage> {
    let count = |report: &str| {
        let (name, rest) = report.split_once('\'')?;
        let (used, _) = rest.split_once("Used ")?.1.split_once(" register")?;
        let frame = rest.lines().find_map(|line| line.trim().split_once(" bytes stack frame"));
        let usage = Usage {
            registers: used.parse().ok()?,
            spill_traffic: spill_traffic(rest),
            frame_bytes: frame.and_then(|(bytes, _)| bytes.parse().ok()).unwrap_or(0),
        };
        Some((name.to_owned(), usage))
    };
    log.split("Compiling entry function '").skip(1).filter_map(count).collect()
}

fn spill_traffic(report: &str) -> u64 {
    let parts = report.lines().flat_map(|line| line.split(", "));
    let counts = parts.filter_map(|part| part.split_once(" bytes spill "));
    counts.filter_map(|(bytes, _)| bytes.parse::<u64>().ok()).sum()
}

/// Reads the report of `nvlink -v`: the registers of each kernel, with those of its callees.
fn linked_registers(log: &str) -> impl Iterator<Item = (&str, u32)> {
    log.split("Function properties for '").skip(1).filter_map(|report| {
        let (name, rest) = report.split_once('\'')?;
        Some((name, rest.split_once("used ")?.1.split_once(" register")?.0.parse().ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_gets_the_registers_and_spills_that_ptxas_reports_for_it() {
        let log = "ptxas info    : Compiling entry function '_Z1aPf' for 'sm_80'\n\
                   ptxas info    : Function properties for _Z1aPf\n\
                   ptxas info    : Used 10 registers, used 0 barriers\n\
                   ptxas info    : Compiling entry function 'b' for 'sm_80'\n\
                   8 bytes stack frame, 12 bytes spill stores, 16 bytes spill loads\n\
                   ptxas info    : Used 32 registers, 360 bytes cmem[0]\n";
        let kernel = |name: &str, registers, spill_traffic, frame_bytes| {
            (name.into(), Usage { registers, spill_traffic, frame_bytes })
        };
        assert_eq!(usage(log), [kernel("_Z1aPf", 10, 0, 0), kernel("b", 32, 28, 8)].into());
    }

    #[test]
    fn the_linker_reports_the_registers_of_a_kernel_with_its_callees() {
        let log = "nvlink info    : Function properties for 'k':\n\
                   nvlink info    : used 140 registers, used 0 barriers, 0 stack\n";
        assert_eq!(linked_registers(log).collect::<Vec<_>>(), [("k", 140)]);
    }

    #[test]
    fn a_make_rule_may_wrap_and_have_spaces_in_its_names() {
        assert_eq!(prerequisites("k.cubin : k.cu \\\n    my\\ dir/a.h\n"), ["k.cu", "my dir/a.h"]);
    }
}
