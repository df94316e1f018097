//! Runs a program to its end or to a signal, and leaves none of its processes behind.

use std::collections::BTreeSet;
use std::io;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// A terminal signals the program too, which should not hear it twice.
const BEFORE_PASSING_ON: Duration = Duration::from_millis(200);
/// How long a process has to end by itself before it is killed.
const GRACE: Duration = Duration::from_secs(1);
/// A shell's status for a process that a signal ended is this plus the signal's number.
const SIGNALLED: i32 = 128;

/// How a program ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ending {
    /// As a shell gives it.
    pub status: u8,
    /// The signal that ended it, or that stopped the run.
    pub signal: Option<i32>,
    /// How many processes outlived it, and were killed.
    pub killed: usize,
}

pub struct Supervisor {
    signals: Receiver<i32>,
    /// Children that a shell left to this process, such as the reader in `> >(tee log)`.
    inherited: BTreeSet<i32>,
}

impl Supervisor {
    /// From now on, a signal to stop waits for [`Self::run`], and orphans become this process's children.
    pub fn new() -> io::Result<Self> {
        process::set_child_subreaper(Some(process::getpid()))?;
        let hang_up = (!is_ignored(SIGHUP)).then_some(SIGHUP);
        let mut caught =
            Signals::new([SIGCHLD, SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hang_up))?;
        let (sender, signals) = mpsc::channel();
        std::thread::spawn(move || caught.forever().try_for_each(|signal| sender.send(signal)));
        Ok(Self { signals, inherited: children().collect() })
    }

    pub fn run(&self, command: &mut Command) -> io::Result<Ending> {
        let program = Pid::from_child(&command.spawn()?);
        let mut ending = loop {
            match self.signals.recv() {
                Ok(SIGCHLD) => match reap(program).status {
                    Some(status) => break ended(status),
                    None => continue,
                },
                signal => break self.stop(program, signal.unwrap_or(SIGTERM)),
            }
        };
        if !self.wait(GRACE, || !reap(program).are_any_left || self.strays().is_empty()) {
            ending.killed = self.kill_strays();
        }
        Ok(ending)
    }

    fn stop(&self, program: Pid, signal: i32) -> Ending {
        let has_ended = || reap(program).status.is_some();
        if !self.wait(BEFORE_PASSING_ON, has_ended) {
            _ = process::kill_process(
                program,
                Signal::from_named_raw(signal).unwrap_or(Signal::TERM),
            );
            if !self.wait(GRACE, has_ended) {
                kill(program);
            }
        }
        Ending { status: (SIGNALLED + signal) as u8, signal: Some(signal), killed: 0 }
    }

    /// Whether `is_done` came to hold in time. It is asked whenever a child has ended.
    fn wait(&self, patience: Duration, is_done: impl Fn() -> bool) -> bool {
        let deadline = Instant::now() + patience;
        while !is_done() {
            let left = deadline.saturating_duration_since(Instant::now());
            if self.signals.recv_timeout(left).is_err() {
                return false;
            }
        }
        true
    }

    fn strays(&self) -> Vec<Pid> {
        children().filter(|pid| !self.inherited.contains(pid)).filter_map(Pid::from_raw).collect()
    }

    /// Each that is killed hands its own children up.
    fn kill_strays(&self) -> usize {
        let generations = std::iter::repeat_with(|| {
            self.strays().into_iter().filter(|&stray| kill(stray)).count()
        });
        generations.take_while(|&killed| killed != 0).sum()
    }
}

fn kill(child: Pid) -> bool {
    process::kill_process(child, Signal::KILL).is_ok()
        && process::waitpid(Some(child), WaitOptions::empty()).is_ok()
}

struct Reaped {
    /// Of the program, if it is among them.
    status: Option<WaitStatus>,
    are_any_left: bool,
}

/// Collects the children that have ended.
fn reap(program: Pid) -> Reaped {
    let mut found = None;
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) if pid == program => found = Some(status),
            Ok(Some(_)) => {}
            rest => return Reaped { status: found, are_any_left: rest.is_ok() },
        }
    }
}

fn ended(status: WaitStatus) -> Ending {
    let signal = status.terminating_signal();
    let status = status.exit_status().unwrap_or(SIGNALLED + signal.unwrap_or(0));
    Ending { status: status as u8, signal, killed: 0 }
}

fn children() -> impl Iterator<Item = i32> {
    let own = sysinfo::get_current_pid().ok();
    let list = |mut system: System| {
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing);
        let children = system.processes().values().filter(|process| process.parent() == own);
        children.map(|process| process.pid().as_u32() as i32).collect::<Vec<_>>()
    };
    System::new().map(list).unwrap_or_default().into_iter()
}

/// As `nohup` leaves SIGHUP, for this process and for the program.
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}
