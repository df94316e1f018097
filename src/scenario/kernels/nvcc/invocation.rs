//! Runs nvcc.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{fs, io};

use tempfile::TempDir;

use super::architecture::Choice;
use super::flags::{AMBIENT, Flags};
use super::private_names::PrivateNames;
use super::{Built, Request, ptxas, report};
use crate::diagnostic::{Diagnostic, Source};
use crate::program::{Usage, split_parameters};
use crate::ptx;

/// The start of the name of a variable that holds the address of an instance.
const INSTANCE: &str = "warpsim_instance_";

pub struct Invocation<'a> {
    nvcc: &'a Path,
    folder: &'a Path,
    /// From `folder`. The first may be a file in `scratch` that includes the user's.
    files: Vec<PathBuf>,
    flags: &'a Flags,
    architecture: Choice,
    instances: &'a BTreeSet<String>,
    scratch: TempDir,
}

impl<'a> Invocation<'a> {
    pub fn new(
        nvcc: &'a Path,
        folder: &'a Path,
        files: &[PathBuf],
        flags: &'a Flags,
        request: &'a Request,
    ) -> Result<Self, Diagnostic> {
        let supported = supported_architectures(nvcc);
        let architecture = flags.targets.choose(request.compute_capability, &supported)?;
        let scratch = tempfile::tempdir().map_err(failed)?;
        let instances = &request.instances;
        let mut files = files.to_vec();
        if !instances.is_empty() {
            let mut text = format!("#include \"{}\"\n", folder.join(&files[0]).display());
            for (number, name) in instances.iter().enumerate() {
                let address = address_of(name);
                text += &format!(
                    "#line 1 \"kernel\"\n__device__ void* {INSTANCE}{number} = (void*){address};\n"
                );
            }
            files[0] = scratch.path().join("instances.cu");
            fs::write(&files[0], text).map_err(failed)?;
        }
        Ok(Self { nvcc, folder, files, flags, architecture, instances, scratch })
    }

    /// The files that a build would read.
    pub fn sources(&self) -> Result<BTreeSet<PathBuf>, Diagnostic> {
        let rule = self.scratch.path().join("sources.d");
        let mut sources = BTreeSet::new();
        for file in &self.files {
            run(self.compiling(file).args(["-M", "-MF"]).arg(&rule))?;
            sources.extend(self.prerequisites(&rule)?);
        }
        Ok(sources)
    }

    /// Compiles as far as machine code, for the register counts, and keeps the PTX on the way.
    /// Also returns the files that were read.
    pub fn build(&self) -> Result<(Built, BTreeSet<PathBuf>), Diagnostic> {
        let mut built = Built { warning: self.architecture.warning.clone(), ..Built::default() };
        let mut units = Vec::new();
        let mut cubins = Vec::new();
        let mut sources = BTreeSet::new();
        let mut names = PrivateNames::default();
        for (number, file) in self.files.iter().enumerate() {
            let kept = self.scratch.path().join(number.to_string());
            let (cubin, rule) = (kept.with_extension("cubin"), kept.with_extension("d"));
            fs::create_dir_all(&kept).map_err(failed)?;
            let mut command = self.compiling(file);
            command.args(["-cubin", "--verbose", "-Xptxas", "-v", "--keep", "--keep-dir"]);
            let log =
                run(command.arg(&kept).arg("-o").arg(&cubin).args(["-MD", "-MF"]).arg(&rule))?;
            if let Ok(id) = kept_file(&kept, "module_id") {
                names.add(id.text().trim(), number);
            }
            let unit = kept_file(&kept, "ptx")?;
            let text = ptxas::defaults(&log, self.is_debug())?.apply(&unit);
            units.push(Source::new(format!("{}.ptx", file.display()), &names.stable(&text)));
            built.usage.extend(report::usage(&names.stable(&log)));
            sources.extend(self.prerequisites(&rule)?);
            cubins.push(cubin);
        }
        if cubins.len() > 1 || self.flags.has(["-rdc", "--relocatable-device-code"]) {
            self.count_callees(&cubins, &names, &mut built.usage);
        }
        built.ptx = if units.len() > 1 { ptx::link(&units)? } else { units[0].text().into() };
        self.take_instances(&mut built);
        Ok((built, sources))
    }

    fn is_debug(&self) -> bool {
        self.flags.has(["-G", "--device-debug"])
    }

    fn compiling(&self, file: &Path) -> Command {
        let mut command = command(self.nvcc);
        command.current_dir(self.folder).args(&self.architecture.options);
        command.args((!self.is_debug()).then_some("-lineinfo"));
        command.args(&self.flags.others).args((self.files.len() > 1).then_some("-rdc=true"));
        command.arg(Path::new(".").join(file));
        command
    }

    fn prerequisites(&self, rule: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        let files = report::prerequisites(Source::read(rule)?.text()).into_iter();
        // nvcc also lists whatever a `#line` names.
        let is_read = |file: &PathBuf| self.folder.join(file).is_file();
        let files = files.map(PathBuf::from).filter(is_read);
        let files = files.filter(|file| !file.starts_with(&self.scratch));
        let shortened = |file: PathBuf| {
            file.strip_prefix(self.folder).or(file.strip_prefix(".")).unwrap_or(&file).to_owned()
        };
        Ok(files.map(shortened).collect())
    }

    /// Of relocatable code, ptxas counts a kernel's own registers and the linker those of its callees.
    /// Files that do not link by themselves keep the counts of ptxas.
    fn count_callees(
        &self,
        cubins: &[PathBuf],
        names: &PrivateNames,
        usage: &mut BTreeMap<String, Usage>,
    ) {
        let mut command = command(self.nvcc);
        command.current_dir(&self.scratch).args(&self.architecture.options).args(cubins);
        command.args(["-dlink", "-cubin", "-Xnvlink", "-v", "-o", "linked.cubin"]);
        let log = names.stable(&run(&mut command).unwrap_or_default());
        for (name, registers) in report::linked_registers(&log) {
            if let Some(usage) = usage.get_mut(name) {
                usage.registers = usage.registers.max(registers);
            }
        }
    }

    /// Reads the mangled names off the variables that made the instances, which are not the user's.
    fn take_instances(&self, built: &mut Built) {
        for (number, name) in self.instances.iter().enumerate() {
            let start = format!(" {INSTANCE}{number} = ");
            let found = built.ptx.lines().find_map(|line| Some((line, line.split_once(&start)?.1)));
            if let Some((line, mangled)) = found {
                built.instances.insert(name.clone(), mangled.trim_end_matches(';').into());
                built.ptx = built.ptx.replacen(line, "", 1);
            }
        }
    }
}

pub fn supported_architectures(nvcc: &Path) -> String {
    run(command(nvcc).arg("--list-gpu-code")).unwrap_or_default()
}

fn command(nvcc: &Path) -> Command {
    let mut command = Command::new(nvcc);
    command.stdin(Stdio::null());
    AMBIENT.iter().fold(&mut command, Command::env_remove);
    command
}

/// What it printed.
fn run(command: &mut Command) -> Result<String, Diagnostic> {
    let output = command.output().map_err(failed)?;
    let log = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    if output.status.success() { Ok(log) } else { Err(report::rejection(&log)) }
}

fn kept_file(folder: &Path, extension: &str) -> Result<Arc<Source>, Diagnostic> {
    let mut kept = fs::read_dir(folder).map_err(failed)?.flatten().map(|entry| entry.path());
    let file = kept.find(|path| path.extension() == Some(OsStr::new(extension)));
    Source::read(&file.ok_or_else(|| Diagnostic::new(format!("nvcc made no .{extension} file")))?)
}

/// C++ for the address of `kernel`, whose parameters, if it has them, choose among overloads.
fn address_of(kernel: &str) -> String {
    match split_parameters(kernel) {
        (name, "") => format!("&{name}"),
        (name, parameters) => format!("static_cast<void (*){parameters}>(&{name})"),
    }
}

fn failed(error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot run nvcc: {error}"))
}
