//! What the processes of one program share: the GPU's description, the results and the messages.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use super::capture::{Capture, Event};
use super::ledger::Ledger;
use super::selection::Selection;
use crate::diagnostic::{Diagnostic, Severity};
use crate::engine::locked;
use crate::gpu::{Gpu, Simulator};
use crate::scenario::Settings;

/// A program may repeat a mistake with ever new numbers.
const MOST_MESSAGES: usize = 100;

pub struct Session {
    pub simulator: Simulator,
    pub settings: Settings,
    pub selection: Selection,
    /// The stem of the program's file.
    pub name: String,
    /// Of the results.
    pub folder: PathBuf,
    pub ledger: Mutex<Ledger>,
    pub recording: Mutex<Recording>,
    pub messages: Messages,
    /// Whether a launch waits for its kernel, as `CUDA_LAUNCH_BLOCKING=1` asks.
    pub is_blocking: bool,
    /// Whether NVIDIA's private tables have been asked for since a module was last loaded.
    pub may_lack_tables: AtomicBool,
}

/// A capture, which follows the first process that uses its device.
pub struct Recording {
    pub capture: Option<Capture>,
    pub process: Option<u64>,
}

/// Says each thing once.
pub struct Messages {
    show: fn(&Diagnostic, Severity),
    said: Mutex<HashSet<String>>,
}

impl Session {
    pub fn record(&self, process: u64, event: Event<'_>, gpu: &Gpu) {
        let Recording { capture: Some(capture), process: followed } = &mut *locked(&self.recording)
        else {
            return;
        };
        if *followed.get_or_insert(process) != process {
            let message = "the capture has only the first of the processes that use the GPU";
            self.messages.warn(Diagnostic::new(message));
        } else if let Err(error) = capture.record(event, gpu) {
            self.messages.say(error, Severity::Error);
        }
    }
}

impl Messages {
    pub fn new(show: fn(&Diagnostic, Severity)) -> Self {
        Self { show, said: Mutex::default() }
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.say(warning, Severity::Warning);
    }

    pub fn say(&self, message: Diagnostic, severity: Severity) {
        if locked(&self.said).len() < MOST_MESSAGES {
            return self.show_once(message, severity);
        }
        let more = Diagnostic::new("there are more messages; those of launches are in their rows");
        self.show_once(more, Severity::Warning);
    }

    /// A warning about the whole run, which is shown however many came before.
    pub fn close_with(&self, warning: Diagnostic) {
        self.show_once(warning, Severity::Warning);
    }

    fn show_once(&self, message: Diagnostic, severity: Severity) {
        if locked(&self.said).insert(message.one_line()) {
            (self.show)(&message.context("warpsim"), severity);
        }
    }
}
