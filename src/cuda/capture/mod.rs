//! Writes what a program does to its device as a scenario, which replays the launches alone.
//!
//! What happens between two launches is gathered in a [`Draft`], which joins the [`Script`] only
//! once the second has ended. So the script is a whole scenario at any moment.

mod arguments;
mod buffers;
mod contents;
mod folder;
mod heading;
mod launch;
mod modules;
mod script;
#[cfg(test)]
mod tests;
mod text;
mod textures;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::buffers::Buffers;
use self::folder::Folder;
use self::heading::Heading;
use self::modules::{ModuleId, Modules, VariableId};
use self::script::{Draft, Script};
use self::textures::Textures;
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
    /// These bytes of the device's own copy of a buffer have been changed from outside.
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
    /// A reset has freed what kernels had from `malloc`, which no step of a scenario can.
    DroppedHeap,
    /// A launch has passed its checks, and is about to run.
    Launching {
        kernel: &'a Kernel,
        usage: Option<Usage>,
        launch: &'a Launch,
    },
    /// It has run or failed, and found these pages in the host's memory.
    Launched(&'a [FetchedPage]),
}

pub struct Capture {
    folder: Folder,
    heading: Heading,
    buffers: Buffers,
    modules: Modules,
    textures: Textures,
    script: Script,
    draft: Draft,
    /// The module and the step of the launch that is running.
    running: Option<(ModuleId, String)>,
    has_dropped_heap: bool,
    has_stopped: bool,
}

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
        Ok(Self {
            folder: Folder::create(folder, name)?,
            heading: Heading::new(name, gpu, keys, options),
            buffers: Buffers::default(),
            modules: Modules::default(),
            textures: Textures::default(),
            script: Script::default(),
            draft: Draft::default(),
            running: None,
            has_dropped_heap: false,
            has_stopped: false,
        })
    }

    /// After an error it records no more, and [`Self::finish`] still writes the launches so far.
    pub fn record(&mut self, event: Event<'_>, gpu: &Gpu) -> Result<(), Diagnostic> {
        if self.has_stopped {
            return Ok(());
        }
        self.follow(event, gpu).map_err(|error| {
            self.has_stopped = true;
            error.context(&format!("the capture ends after {} launches", self.script.launches()))
        })
    }

    /// Writes the scenario, and gives its path; `None` if nothing was launched. A launch may be running.
    pub fn finish(self) -> Result<Option<PathBuf>, Diagnostic> {
        if self.script.launches() == 0 {
            return Ok(None);
        }
        self.folder.publish(&(self.heading.text() + &self.script.text(&self.modules))).map(Some)
    }

    fn follow(&mut self, event: Event<'_>, gpu: &Gpu) -> Result<(), Diagnostic> {
        match event {
            Event::Allocated { buffer, name, bytes, mapping } => {
                self.buffers.allocate(buffer, name, bytes, mapping);
            }
            Event::Freed(buffer) => self.buffers.free(buffer),
            Event::Loaded { module, variables } => {
                let loaded = self.modules.load(module);
                for (index, &buffer) in variables.iter().enumerate() {
                    let variable = VariableId { module: loaded, index };
                    self.buffers.make_variable(buffer, variable, module.variables[index].bytes);
                }
            }
            Event::Written { buffer, offset, bytes } => {
                self.buffers.write(buffer, offset..offset + bytes);
            }
            Event::Texture { handle, texture } => self.textures.add(handle, texture)?,
            Event::Limit { key, value } => self.heading.set_limit(key, value),
            Event::FlushedL2 => self.draft.flush_l2(),
            Event::DroppedHeap => self.has_dropped_heap = true,
            Event::Launching { .. } if self.has_dropped_heap => {
                return Err(Diagnostic::new(
                    "the program resets a device whose kernels call `malloc`",
                ));
            }
            Event::Launching { kernel, usage, launch } => self.begin(kernel, usage, launch, gpu)?,
            Event::Launched(pages) => self.end(pages)?,
        }
        Ok(())
    }

    fn begin(
        &mut self,
        kernel: &Kernel,
        usage: Option<Usage>,
        launch: &Launch,
        gpu: &Gpu,
    ) -> Result<(), Diagnostic> {
        let Self { folder, buffers, modules, draft, .. } = self;
        self.heading.keep_gpu(gpu.config(), folder)?;
        let (module, naming) = modules.name(kernel, folder)?;
        let is_symbol = |own| own == module || modules.has_run(own);
        buffers.catch_up(gpu, is_symbol, self.script.launches() == 0, folder, draft)?;
        self.textures.catch_up(buffers, draft);
        self.running = Some((module, launch::step(naming, kernel, usage, launch, buffers)));
        Ok(())
    }

    fn end(&mut self, pages: &[FetchedPage]) -> Result<(), Diagnostic> {
        let Some((module, step)) = self.running.take() else { return Ok(()) };
        self.buffers.load_news(pages, &mut self.folder, &mut self.draft)?;
        self.script.add(std::mem::take(&mut self.draft), step, &self.modules)?;
        self.modules.note_run(module);
        self.heading.note_launch();
        self.folder.keep_files();
        Ok(())
    }
}
