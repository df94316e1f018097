//! What CUDA keeps for one process, whichever library it calls.

mod contexts;
mod copies;
mod functions;
mod launch;
mod memory;
mod modules;
mod textures;

use std::collections::HashMap;
use std::sync::Arc;

pub use self::contexts::{Contexts, PRIMARY};
pub use self::copies::{End, Extent};
pub use self::functions::{DEFAULT_SHARED_BYTES, Function};
pub use self::launch::Arguments;
use self::memory::Memory;
pub use self::memory::{Allocation, Kind, Owner};
pub use self::modules::{Modules, Symbol};
pub use self::textures::{Array, Format, Reading, Reference, Texels, Textures};
use super::capture::Event;
use super::error::{Answer, Error, Refusal};
use super::image::Image;
use super::session::Session;
use super::wire::{Host, Reply};
use crate::config::GpuConfig;
use crate::diagnostic::{Diagnostic, Severity};
use crate::gpu::{Gpu, Launch};

/// Between the host's addresses, by which the runtime names kernels, and the device's.
const FIRST_HANDLE: u64 = 0xffff_0000_0000;

pub struct Process {
    pub session: Arc<Session>,
    pub host: Arc<Host>,
    number: u64,
    pub gpu: Gpu,
    pub call: Call,
    threads: HashMap<u64, Thread>,
    pub is_initialised: bool,
    /// CUDA does not work in a child that was forked after its parent had used it.
    pub is_forked_too_late: bool,
    last_handle: u64,

    pub memory: Memory,
    pub modules: Modules,
    pub contexts: Contexts,
    pub textures: Textures,
    pub streams: HashMap<u64, Stream>,
    pub events: HashMap<u64, Marker>,
    /// The linkers that are open.
    pub links: HashMap<u64, Image>,
    /// What can be set and read back but changes nothing, such as a preference for L1.
    pub hints: HashMap<(&'static str, u32), u64>,
    /// The text that has been put in the program's memory.
    texts: HashMap<String, u64>,

    pub clock: Time,
    /// What kernels have printed, and the fault of one, until the host next waits for the device.
    held_output: Vec<u8>,
    held_fault: Option<Error>,
    /// The fault that the host has heard of, after which the device is of no use.
    pub sticky: Option<Error>,
}

/// The call that is being answered.
#[derive(Default)]
pub struct Call {
    /// Without the suffix for per-thread streams.
    pub name: String,
    /// The name of the one before.
    pub previous: String,
    /// The major version of the runtime; `None` for the driver library.
    pub runtime: Option<u64>,
    pub thread: u64,
    /// For a call that gives back something other than a status.
    pub reply: Option<Reply>,
}

#[derive(Default)]
pub struct Thread {
    pub last_error: Option<Error>,
    /// The shapes and streams of `<<<>>>`, whose arguments may hold launches of their own.
    pub configurations: Vec<(Launch, u64)>,
    /// The last is current.
    pub contexts: Vec<u64>,
}

/// A stream is only a label, as everything runs in the order of the calls.
#[derive(Clone, Copy, Default)]
pub struct Stream {
    pub flags: u32,
    pub priority: i32,
}

/// What CUDA calls an event.
pub struct Marker {
    pub is_timed: bool,
    pub recorded: Option<Time>,
}

/// A reading of the device's clock.
#[derive(Clone, Copy, Default)]
pub struct Time {
    pub ns: f64,
    /// How many launches it has not counted.
    pub untimed: u64,
}

/// The GPU key and the KiB of each `cudaLimit` that is modelled, in the order of their numbers.
pub fn limits(config: &GpuConfig) -> [(&'static str, u32); 3] {
    [
        ("sm.stack_kib", config.sm_stack_kib),
        ("printf.buffer_kib", config.printf_buffer_kib),
        ("heap.kib", config.heap_kib),
    ]
}

impl Process {
    pub fn new(session: &Arc<Session>, host: &Arc<Host>, number: u64) -> Result<Self, Diagnostic> {
        let settings = &session.settings;
        let mut gpu = session.simulator.gpu(&settings.config, &settings.options)?;
        gpu.device().make_way_for_mappings();
        gpu.device().fetch_from(Arc::clone(host) as _);
        Ok(Self {
            session: Arc::clone(session),
            host: Arc::clone(host),
            number,
            gpu,
            call: Call::default(),
            threads: HashMap::new(),
            is_initialised: false,
            is_forked_too_late: false,
            last_handle: FIRST_HANDLE,
            memory: Memory::new(&settings.config),
            modules: Modules::default(),
            contexts: Contexts::default(),
            textures: Textures::default(),
            streams: HashMap::new(),
            events: HashMap::new(),
            links: HashMap::new(),
            hints: HashMap::new(),
            texts: HashMap::new(),
            clock: Time::default(),
            held_output: Vec::new(),
            held_fault: None,
            sticky: None,
        })
    }

    /// The one that is calling.
    pub fn thread(&mut self) -> &mut Thread {
        self.threads.entry(self.call.thread).or_default()
    }

    pub fn new_handle(&mut self) -> u64 {
        self.last_handle += 8;
        self.last_handle
    }

    pub fn stream(&self, handle: u64) -> Answer<Stream> {
        /// The null stream, `cudaStreamLegacy` and `cudaStreamPerThread`.
        const BUILT_IN: u64 = 3;
        let built_in = (handle < BUILT_IN).then(Stream::default);
        built_in.or_else(|| self.streams.get(&handle).copied()).ok_or(Error::InvalidHandle)
    }

    /// Where the program can read `text` for as long as it runs.
    pub fn text_address(&mut self, text: &str) -> Answer<u64> {
        if !self.texts.contains_key(text) {
            self.texts.insert(text.to_owned(), self.host.keep_text(text)?);
        }
        Ok(self.texts[text])
    }

    /// The host waits for the device, and hears what has happened there.
    pub fn synchronise(&mut self) -> Answer {
        self.print_held_output()?;
        self.sticky = self.sticky.or(self.held_fault.take());
        self.sticky.map_or(Ok(()), Err)
    }

    fn print_held_output(&mut self) -> Answer {
        match std::mem::take(&mut self.held_output) {
            output if output.is_empty() => Ok(()),
            output => self.host.print(&output),
        }
    }

    /// Frees what the program has made on the device. Its modules stay.
    pub fn reset(&mut self) -> Answer {
        _ = self.synchronise();
        self.sticky = None;
        self.streams.clear();
        self.events.clear();
        self.hints.clear();
        self.textures.clear();
        self.reset_modules()?;
        self.free_where(|allocation| allocation.owner != Owner::Module)?;
        if self.gpu.device().drop_heap() {
            self.record(Event::DroppedHeap);
        }
        for (key, value) in limits(&self.session.settings.config) {
            self.gpu.set_limit(key, value).map_err(|_| Error::Unknown)?;
        }
        self.gpu.flush_l2();
        self.record(Event::FlushedL2);
        Ok(())
    }

    pub fn record(&self, event: Event<'_>) {
        self.session.record(self.number, event, &self.gpu);
    }

    pub fn warn(&self, warning: impl Into<String>) {
        self.session.messages.warn(Diagnostic::new(warning));
    }

    /// Shows why a module or a kernel cannot be used.
    pub fn report(&self, Refusal { error, why }: Refusal) -> Error {
        self.session.messages.say(why, Severity::Error);
        error
    }

    /// Tells the user why this call fails, since many programs never look. `why` follows its name.
    pub fn refuse(&self, error: Error, why: &str) -> Error {
        self.warn(format!("`{}` {why}", self.call.name));
        error
    }
}
