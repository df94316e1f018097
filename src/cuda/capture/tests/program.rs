//! Drives a GPU and a capture as `warpsim exec` does, and compares the replay with it.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::config::Setting;
use crate::cuda::capture::{Capture, Event};
use crate::data::Npy;
use crate::diagnostic::Diagnostic;
use crate::exec::texture::Texture;
use crate::exec::{BufferId, Device, HOST_PHYSICAL, HostMemory, Mapping, range_address};
use crate::gpu::{Gpu, Kernel, Launch, Options, Simulator};
use crate::program::{Module, Usage};
use crate::scenario::{Earlier, Folder, Overrides, Scenario, Session};

const HOST_ADDRESS: u64 = (1 << 45) + 24;
pub const HOST_BYTES: usize = 200_000;

pub struct Host(pub Mutex<Vec<u8>>);

impl HostMemory for Host {
    fn fetch(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        let start = (address - HOST_ADDRESS) as usize;
        bytes.copy_from_slice(&self.0.lock().unwrap()[start..][..bytes.len()]);
        Some(())
    }
}

pub struct Program {
    pub gpu: Gpu,
    pub host: Arc<Host>,
    pub usage: Option<Usage>,
    pub errors: Vec<Diagnostic>,
    capture: Capture,
    /// By their range. A freed one's addresses go to the next.
    live: BTreeMap<usize, BufferId>,
    kernels: HashMap<(usize, String, Option<Usage>), Kernel>,
    /// Of each launch; empty if it was not timed.
    cycles: Vec<String>,
}

pub fn address(buffer: BufferId) -> u64 {
    Device::address(buffer)
}

/// A block of 32 threads, with these arguments of 8 bytes.
pub fn warp(arguments: [u64; 2]) -> Launch {
    let launch = Launch::new([1; 3], [32, 1, 1]);
    arguments.into_iter().fold(launch, |launch, own| launch.argument(own.to_le_bytes()))
}

impl Program {
    pub fn new(folder: &Path, name: &str) -> Self {
        Self::on("a100", folder, name)
    }

    pub fn on(gpu: &str, folder: &Path, name: &str) -> Self {
        let keys = [("scale".into(), Setting::Real(0.03125)), ("scheduler".into(), "lrr".into())];
        let mut config = Simulator::new().load_gpu(gpu, Path::new("")).unwrap();
        keys.iter().for_each(|(key, value): &(String, _)| config.set(key, value.clone()).unwrap());
        let options = Options { seed: u64::MAX, max_cycles: Some(1 << 30), ..Options::default() };
        let capture = Capture::create(folder, name, gpu, &keys, &options).unwrap();
        let mut gpu = Simulator::new().gpu(&config, &options).unwrap();
        let host = Arc::new(Host(Mutex::new(vec![0; HOST_BYTES])));
        gpu.device().make_way_for_mappings();
        gpu.device().fetch_from(host.clone());
        let (usage, errors, live, kernels, cycles) = Default::default();
        Self { gpu, host, usage, errors, capture, live, kernels, cycles }
    }

    pub fn tell(&mut self, event: Event<'_>) {
        self.errors.extend(self.capture.record(event, &self.gpu).err());
    }

    fn allocate_at(&mut self, name: &str, bytes: u64, mapping: Mapping) -> BufferId {
        let buffer = self.gpu.device().allocate_at(name, bytes, mapping).unwrap();
        self.tell(Event::Allocated { buffer, name, bytes, mapping });
        buffer
    }

    pub fn allocate(&mut self, name: &str, bytes: u64) -> BufferId {
        let unused = self.live.keys().zip(0..).find(|&(&range, at)| range != at);
        let range = unused.map_or(self.live.len(), |(_, at)| at);
        let mapping =
            Mapping { address: range_address(255 + range), physical: range as u64 * (33 << 9) };
        let buffer = self.allocate_at(name, bytes, mapping);
        self.live.insert(range, buffer);
        buffer
    }

    /// The buffer that stands for [`Self::host`].
    pub fn register(&mut self) -> BufferId {
        let mapping = Mapping { address: HOST_ADDRESS, physical: HOST_PHYSICAL.start + 24 };
        let buffer = self.allocate_at("registered", HOST_BYTES as u64, mapping);
        self.gpu.device().mirror(buffer);
        self.live.insert(usize::MAX, buffer);
        buffer
    }

    pub fn free(&mut self, buffer: BufferId) {
        self.gpu.device().free(buffer);
        self.live.retain(|_, own| *own != buffer);
        self.tell(Event::Freed(buffer));
    }

    pub fn write(&mut self, buffer: BufferId, offset: usize, bytes: &[u8]) {
        self.gpu.bytes_mut(buffer)[offset..][..bytes.len()].copy_from_slice(bytes);
        self.tell(Event::Written { buffer, offset, bytes: bytes.len() });
    }

    /// A new copy of the kernels, and its variables.
    pub fn load(&mut self, name: &str) -> (Arc<Module>, Vec<BufferId>) {
        let module = Module::from_text(name, include_str!("kernels.ptx")).unwrap();
        let variables = module.variables.iter();
        let variables: Vec<_> =
            variables.map(|own| self.allocate(&format!("{{'\"{}", own.name), own.bytes)).collect();
        self.gpu.load_into(&module, variables.clone());
        self.tell(Event::Loaded { module: &module, variables: &variables });
        (module, variables)
    }

    pub fn texture(&mut self, texture: Texture) -> u64 {
        let handle = self.gpu.create_texture(texture);
        self.tell(Event::Texture { handle, texture: &texture });
        handle
    }

    /// Tells of a launch, and does not run it.
    pub fn begin(&mut self, module: &Arc<Module>, name: &str, launch: &Launch) -> Kernel {
        let (usage, config) = (self.usage, self.gpu.config());
        let compile =
            || Simulator::new().compile_as_reported(module, name, config, None, usage).unwrap();
        let key = (Arc::as_ptr(module).addr(), name.to_owned(), usage);
        let kernel = self.kernels.entry(key).or_insert_with(compile).clone();
        self.tell(Event::Launching { kernel: &kernel, usage, launch });
        kernel
    }

    pub fn launch(&mut self, module: &Arc<Module>, name: &str, launch: &Launch) {
        let kernel = self.begin(module, name, launch);
        let stats = self.gpu.launch(&kernel, launch).unwrap();
        self.cycles.push(if stats.functional {
            String::new()
        } else {
            stats.timed.cycles.to_string()
        });
        let pages = self.gpu.device().take_fetched();
        for page in &pages {
            let written = &self.gpu.bytes(page.buffer)[page.offset..][..page.bytes.len()];
            self.host.0.lock().unwrap()[page.offset..][..written.len()].copy_from_slice(written);
        }
        self.tell(Event::Launched(&pages));
    }

    pub fn finish(self) -> Option<PathBuf> {
        self.capture.finish().unwrap()
    }

    /// Checks the cycles of each launch, and the buffers as they are now. Gives the scenario.
    pub fn replay(self) -> String {
        assert!(self.errors.is_empty(), "{:?}", self.errors);
        let path = self.capture.finish().unwrap().unwrap();
        let (text, copy) = (fs::read_to_string(&path).unwrap(), path.with_file_name("saving.toml"));
        let (mut table, mut saving) = (text.parse::<toml::Table>().unwrap(), self.live.clone());
        for (_, buffer) in table["buffers"].as_table_mut().unwrap().iter_mut().rev() {
            let start = buffer["address"].as_integer().unwrap() as u64;
            let is_live = |_: &usize, id: &mut BufferId| address(*id) == start;
            if buffer["physical"].as_integer() != Some(HOST_PHYSICAL.start as i64)
                && saving.extract_if(.., is_live).count() > 0
            {
                buffer.as_table_mut().unwrap().insert("save".into(), format!("{start}.npy").into());
            }
        }
        fs::write(&copy, table.to_string()).unwrap();
        assert_eq!(cycles_of(&copy), self.cycles, "{text}");
        for &buffer in self.live.values() {
            let saved =
                Npy::open(&path.with_file_name(format!("{}.npy", address(buffer)))).unwrap();
            let mut bytes = vec![0; saved.len as usize];
            saved.read_into(&mut bytes, saved.element).unwrap();
            assert!(bytes == self.gpu.bytes(buffer), "{:#x} differs in\n{text}", address(buffer));
        }
        text
    }
}

/// Of each launch of a scenario that runs to its end and draws no warning.
pub fn cycles_of(path: &Path) -> Vec<String> {
    let scenario = Scenario::load(&Simulator::new(), path, Overrides::default());
    let scenario = scenario.unwrap_or_else(|error| panic!("{error}"));
    assert!(scenario.warnings().is_empty(), "{:?}", scenario.warnings());
    let folder = Folder(path.with_file_name("results"));
    let session = Session::open(&scenario, &folder, None, Earlier { resume: false, prune: true });
    session.unwrap().run(&Default::default(), false, &|_| ()).unwrap();
    let rows = |name| csv::Reader::from_path(folder.0.join(name)).unwrap().into_deserialize();
    let point: HashMap<String, String> = rows("results.csv").next().unwrap().unwrap();
    assert_eq!(point["status"], "ok", "{}", point["error"]);
    let launches = rows("steps.csv").map(Result::unwrap).filter(|step| step["action"] == "launch");
    launches.map(|step| step["cycles"].clone()).collect()
}
