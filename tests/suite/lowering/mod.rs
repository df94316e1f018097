//! What lowering does to values and to time, through the library and the command.

mod contraction;
mod random;
mod random_ptx;
mod rates;
mod slow_paths;
mod spills;

use warpsim::{GpuConfig, Launch, Module, Options, Simulator, Stats};

/// A launch of a kernel `k(data)` on one SM.
struct Trial {
    gpu: &'static str,
    optimize: bool,
    registers: Option<u32>,
    blocks: u64,
    threads: u64,
    data: Vec<u32>,
}

impl Default for Trial {
    fn default() -> Self {
        Self {
            gpu: "a100",
            optimize: true,
            registers: None,
            blocks: 1,
            threads: 32,
            data: vec![0; 64],
        }
    }
}

struct Run {
    stats: Stats,
    data: Vec<u32>,
    registers: u32,
}

impl Run {
    fn get(&self, metric: &str) -> f64 {
        self.stats.metric(metric).number().unwrap_or_else(|| panic!("no `{metric}`"))
    }
}

/// A function's registers: `%r0`, `%d0`, `%p0` and so on.
const REGISTERS: &str = ".reg .b32 %r<200>; .reg .b64 %d<20>; .reg .pred %p<4>;";

/// The kernel `k`, whose `body` finds the address of the data in `%data`.
fn kernel(directives: &str, body: &str) -> String {
    format!(
        ".entry k(.param .u64 data) {directives} {{ {REGISTERS} .reg .b64 %data;
         ld.param.u64 %data, [data]; {body} ret; }}"
    )
}

/// What `line` gives for each number below `count`.
fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

impl Trial {
    fn run(&self, ptx: &str) -> Run {
        let simulator = Simulator::new();
        let mut config = GpuConfig::load(self.gpu, ".".as_ref()).unwrap();
        config.set("sms", 1).unwrap();
        config.set("compiler.optimize", self.optimize).unwrap();
        let ptx = format!(".version 8.0\n.target sm_80\n.address_size 64\n{ptx}");
        let module = Module::from_text("k.ptx", &ptx).unwrap();
        let kernel = simulator.compile(&module, "k", &config, self.registers).unwrap();
        let mut gpu = simulator.gpu(&config, &Options::default()).unwrap();
        let data = gpu.allocate("data", 4 * self.data.len() as u64).unwrap();
        let bytes: Vec<u8> = self.data.iter().flat_map(|word| word.to_le_bytes()).collect();
        gpu.bytes_mut(data).copy_from_slice(&bytes);
        let launch = Launch::new([self.blocks, 1, 1], [self.threads, 1, 1]);
        let stats = gpu.launch(&kernel, &launch.argument(gpu.address(data).to_le_bytes())).unwrap();
        let words = gpu.bytes(data).as_chunks().0.iter().copied().map(u32::from_le_bytes);
        Run { stats, data: words.collect(), registers: kernel.registers() }
    }
}
