//! Writes what a program does to its device as a scenario, which replays the launches alone.

use std::path::Path;
use std::sync::Arc;

use crate::config::Setting;
use crate::diagnostic::Diagnostic;
use crate::exec::texture::Texture;
use crate::exec::{BufferId, FetchedPage, Mapping};
use crate::gpu::{Gpu, Kernel, Launch, Options};
use crate::program::{Module, Usage};

/// What a program has done to its device, in order.
pub enum Event<'a> {
    /// It holds zeros. Only a variable's `name` is the user's, and it may be any text.
    Allocated {
        buffer: BufferId,
        name: &'a str,
        bytes: u64,
        mapping: Mapping,
    },
    /// Its address may be given out again.
    Freed(BufferId),
    /// These buffers, just allocated, have become the module's variables and have their first values.
    Loaded {
        module: &'a Arc<Module>,
        variables: &'a [BufferId],
    },
    /// The host has changed these bytes of a buffer that is no mirror of its own memory.
    Written {
        buffer: BufferId,
        offset: usize,
        bytes: usize,
    },
    /// Handles count from 1, and one may be told again.
    Texture {
        handle: u64,
        texture: &'a Texture,
    },
    /// A GPU key that limits the heap, the stack or `printf` has been raised or set.
    Limit {
        key: &'static str,
        value: u32,
    },
    FlushedL2,
    /// A launch has passed its checks, and is about to run.
    Launching {
        kernel: &'a Kernel,
        usage: Option<Usage>,
        launch: &'a Launch,
    },
    /// It has run or failed, and found these pages in the host's memory.
    Launched(&'a [FetchedPage]),
}

pub struct Capture {}

impl Capture {
    /// Starts `folder/NAME.toml`. `gpu` is a preset or a path from the working directory, and `keys`
    /// are the GPU keys that were set on top of it, without `gpu.`.
    pub fn create(
        folder: &Path,
        name: &str,
        gpu: &str,
        keys: &[(String, Setting)],
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        Ok(Self {})
    }

    /// After an error it records no more, and [`Self::finish`] still writes the launches so far.
    pub fn record(&mut self, event: Event<'_>, gpu: &Gpu) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Writes the scenario, and gives its path; `None` if nothing was launched. A launch may be running.
    pub fn finish(self) -> Result<Option<std::path::PathBuf>, Diagnostic> {
        Ok(None)
    }
}
