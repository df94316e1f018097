//! One run of a program, from its command line to its results.

use std::ffi::OsString;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use super::capture::Capture;
use super::ledger::Ledger;
use super::selection::Selection;
use super::session::{Messages, Recording, Session};
use super::shim::Shim;
use super::supervisor::{Ending, Supervisor};
use super::{binary, server};
use crate::diagnostic::{Diagnostic, Severity, unwritable};
use crate::engine::locked;
use crate::exec::Hazards;
use crate::gpu::Simulator;
use crate::program::{is_called, plain_name};
use crate::report::Table;
use crate::scenario::{Settings, is_cuda, program_build};

/// A program to run against the model.
pub struct Program {
    /// An executable, or a `.cu` file to compile.
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
    pub nvcc_flags: Vec<String>,
    /// Whether to start it even if it seems to need NVIDIA's driver.
    pub is_forced: bool,
    pub settings: Settings,
    pub selection: Selection,
    /// Its results go in a folder of its name under this.
    pub out: PathBuf,
    pub capture: Option<PathBuf>,
}

/// A program that has ended.
#[derive(Clone)]
pub struct Finished {
    /// As a shell would give it.
    pub status: u8,
    pub folder: PathBuf,
    pub hazards: Hazards,
    /// The sums by kernel.
    pub kernels: Result<Table, Diagnostic>,
    /// The scenario that was captured.
    pub scenario: Result<Option<PathBuf>, Diagnostic>,
}

impl Program {
    /// `show` is given the messages that come up while it runs. Threads are left running, so the
    /// caller must soon end the process.
    pub fn run(
        self,
        simulator: &Simulator,
        show: fn(&Diagnostic, Severity),
    ) -> Result<Finished, Diagnostic> {
        let supervisor = Supervisor::new()
            .map_err(|error| Diagnostic::new(format!("cannot watch over a program: {error}")))?;
        let shim = Shim::install()?;
        let executable = match is_cuda(&self.path) {
            true => self.compile(&shim, &supervisor)?,
            false => self.find()?,
        };
        let mut command = Command::new(&executable);
        command.arg0(&self.path).args(&self.arguments);
        shim.put_in_place(&mut command);

        let socket = shim.socket();
        let listener = UnixListener::bind(&socket).map_err(|error| unwritable(&socket, &error))?;
        let session = Arc::new(self.open_session(simulator, show)?);
        server::start(listener, Arc::clone(&session));
        let ending = supervisor.run(&mut command).map_err(|error| {
            Diagnostic::new(format!("cannot start `{}`: {error}", executable.display()))
        })?;
        Ok(finish(&session, ending))
    }

    fn find(&self) -> Result<PathBuf, Diagnostic> {
        if !self.nvcc_flags.is_empty() {
            return Err(Diagnostic::new("`--nvcc` is for a .cu file"));
        }
        let path = which::which(&self.path).map_err(|_| not_found(&self.path))?;
        if !self.is_forced {
            binary::check(&path, &self.path)?;
        }
        Ok(path)
    }

    fn compile(&self, shim: &Shim, supervisor: &Supervisor) -> Result<PathBuf, Diagnostic> {
        let executable = shim.folder().join("program");
        let capability = self.settings.config.compute_capability;
        let mut command = program_build(&self.path, &self.nvcc_flags, capability)?;
        command.arg("-L").arg(shim.folder()).arg("-lcuda").arg("-o").arg(&executable);
        // What it leaves when it is interrupted goes with the rest.
        command.env("TMPDIR", shim.folder()).stdout(std::io::stderr());
        let ending = supervisor
            .run(&mut command)
            .map_err(|error| Diagnostic::new(format!("cannot run nvcc: {error}")))?;
        match ending {
            Ending { status: 0, .. } if self.is_forced => Ok(executable),
            Ending { status: 0, .. } => binary::check(&executable, &self.path).map(|()| executable),
            Ending { signal: Some(_), .. } => Err(Diagnostic::new("nvcc was interrupted")),
            _ => Err(Diagnostic::new(format!("nvcc could not build `{}`", self.path.display()))
                .help("`--nvcc` gives it more options and files: --nvcc='-Iinclude util.cu'")),
        }
    }

    fn open_session(
        self,
        simulator: &Simulator,
        show: fn(&Diagnostic, Severity),
    ) -> Result<Session, Diagnostic> {
        let Self { path, settings, selection, out, capture, .. } = self;
        let stem = path.file_stem().unwrap_or_default();
        let name = stem.to_string_lossy().into_owned();
        let folder = out.join(stem);
        let ledger = Ledger::create(&folder, simulator.metric_names())?;
        let Settings { gpu, keys, options, .. } = &settings;
        let capture = capture.map(|into| Capture::create(&into, &name, gpu, keys, options));
        Ok(Session {
            simulator: simulator.clone(),
            ledger: Mutex::new(ledger),
            recording: Mutex::new(Recording { capture: capture.transpose()?, process: None }),
            messages: Messages::new(show),
            is_blocking: std::env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|value| value == "1"),
            may_lack_tables: false.into(),
            settings,
            selection,
            name,
            folder,
        })
    }
}

fn not_found(path: &Path) -> Diagnostic {
    let error = Diagnostic::new(format!("there is no program `{}` to run", path.display()));
    if which::which(Path::new(".").join(path)).is_ok() {
        error.help(format!("write it as `./{}`", path.display()))
    } else if path.is_file() {
        error.help("give a script to its interpreter, as in `python app.py`, or make it executable")
    } else {
        error.help("give the path of a program, or of a .cu file")
    }
}

fn finish(session: &Session, ending: Ending) -> Finished {
    let capture = locked(&session.recording).capture.take();
    let mut ledger = locked(&session.ledger);
    for warning in closing_warnings(session, &ledger, ending) {
        session.messages.close_with(warning);
    }
    Finished {
        status: ending.status,
        folder: session.folder.clone(),
        hazards: std::mem::take(&mut ledger.hazards),
        kernels: ledger.close(),
        scenario: capture.map_or(Ok(None), Capture::finish),
    }
}

fn closing_warnings(session: &Session, ledger: &Ledger, ending: Ending) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    if let Some(signal) = ending.signal {
        let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
        warnings.push(Diagnostic::new(format!("the program was ended by {name}")));
    }
    if ledger.unfinished() != 0 {
        warnings.push(Diagnostic::new("the launch that was running has no row"));
    }
    if ending.killed != 0 {
        let message = format!("killed {} of its processes, which outlived it", ending.killed);
        warnings.push(Diagnostic::new(message).help("have it wait for them"));
    }
    let has_launched = ledger.kernels().next().is_some();
    let has_failed = ending.status != 0 && ending.signal.is_none();
    if session.may_lack_tables.load(Ordering::Relaxed) && (has_failed || !has_launched) {
        warnings.push(binary::private_interfaces());
    }
    if has_launched && !session.selection.launches.is_empty() && !ledger.has_timed() {
        let warning = Diagnostic::new("no launch was timed");
        warnings
            .push(warning.help("`--time-launches` counts all of the program's launches, from 0"));
    }
    let is_idle = |given: &&String| !ledger.kernels().any(|kernel| is_called(kernel, given));
    warnings.extend(session.selection.kernels.iter().filter(is_idle).map(|given| {
        Diagnostic::new(format!("no kernel `{given}` was launched"))
            .suggest(given, ledger.kernels().map(plain_name))
    }));
    warnings
}
