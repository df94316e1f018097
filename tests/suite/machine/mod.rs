//! The machine model, through the library: held to formulas and to one thread at a time.

mod activity;
mod atomics;
mod bulk;
mod clusters;
mod control_flow;
mod designs;
mod dram;
mod everything;
mod failures;
mod keys;
mod l2;
mod load_store;
mod mbarriers;
mod memory;
mod ordering;
mod pipeline;
mod plugins;
mod sampling;
mod threads;
mod tiles;

use std::path::Path;

use warpsim::plugin::{App, PolicyContext};
use warpsim::{
    Failure, FailureKind, Figure, Gpu, GpuConfig, Kernel, Launch, Module, Options, Setting,
    Simulator, Stats,
};

const MODELS: [&str; 5] = ["stack", "independent", "exec_mask", "goto_join", "predicated"];

/// The line of a test kernel on which its body starts.
const FIRST_LINE: usize = 7;

/// Wraps `body` in a kernel with one buffer, whose address is `%data`. `%t` is the thread's number
/// in its block, `%i` in the grid, and `%mine` the address of its word. Functions may follow a `---`.
fn kernel_with(body: &str) -> String {
    let (body, functions) = body.split_once("---").unwrap_or((body, ""));
    let declarations: String = functions
        .lines()
        .filter(|line| line.contains(".func"))
        .map(|line| line.replace('{', ";"))
        .collect();
    let functions = if functions.contains(".extern") { "" } else { functions };
    format!(
        ".version 8.0\n.target sm_80\n.address_size 64 {declarations}
        .entry test(.param .u64 data) {{ .reg .pred %p<9>; .reg .b32 %t, %i, %r<40>; .reg .f32 %f<40>;
        .reg .b64 %data, %mine, %rd<9>; ld.param.u64 %data, [data]; mov.u32 %t, %tid.x; mov.u32 %i, %ctaid.x;
        mov.u32 %r0, %ntid.x; mad.lo.u32 %i, %i, %r0, %t; mad.wide.u32 %mine, %i, 4, %data;
        {body}\nret; }}\n{functions}"
    )
}

type Maker<P> = Box<dyn Fn(&PolicyContext<'_>) -> P + Send + Sync>;

/// A GPU under test.
#[derive(Clone)]
struct Bench {
    simulator: Simulator,
    config: GpuConfig,
    options: Options,
    words: u64,
    /// Gives each word of the buffer its first value.
    fill: fn(u32) -> u32,
    /// Of the kernel.
    directives: &'static str,
    cluster: Option<[u64; 3]>,
    cooperative: bool,
}

struct Run {
    stats: Stats,
    data: Vec<u32>,
}

impl Run {
    fn get(&self, metric: &str) -> f64 {
        self.stats.metric(metric).number().unwrap_or_else(|| panic!("no `{metric}`"))
    }

    fn figures(&self) -> Vec<Figure> {
        Simulator::new().metric_names().iter().map(|name| self.stats.metric(name)).collect()
    }
}

impl Bench {
    fn on(gpu: &str) -> Self {
        Self {
            simulator: Simulator::new(),
            config: GpuConfig::load(gpu, Path::new("")).unwrap(),
            options: Options::default(),
            words: 4096,
            fill: |_| 0,
            directives: "",
            cluster: None,
            cooperative: false,
        }
    }

    /// One SM of an A100 that issues the PTX as written.
    fn as_written() -> Self {
        Self::on("a100").set("sms", 1).set("compiler.optimize", false)
    }

    fn set(mut self, key: &str, value: impl Into<Setting>) -> Self {
        self.config.set(key, value).unwrap();
        self
    }

    fn with(self, plugin: impl Fn(&mut App) + Clone + Send + Sync + 'static) -> Self {
        Self { simulator: self.simulator.with_plugin(plugin), ..self }
    }

    /// Sets `key` to `mine`, which `add` registers, with a copy of `policy` for each instance.
    fn with_policy<P: Clone + Send + Sync + 'static>(
        self,
        key: &str,
        policy: P,
        add: fn(&mut App, Maker<P>) -> &mut App,
    ) -> Self {
        self.set(key, "mine").with(move |app| {
            let policy = policy.clone();
            add(app, Box::new(move |_| policy.clone()));
        })
    }

    fn key(&self, key: &str) -> f64 {
        self.config.get(key).unwrap().to_string().parse().unwrap()
    }

    fn words(self, words: u64) -> Self {
        Self { words, ..self }
    }

    fn filled(self, fill: fn(u32) -> u32) -> Self {
        Self { fill, ..self }
    }

    fn in_clusters_of(self, blocks: u64) -> Self {
        Self { cluster: Some([blocks, 1, 1]), ..self }
    }

    /// Itself timed, in lockstep, and functional.
    fn every_way(self) -> [Self; 3] {
        [self.clone(), self.clone().set("engine.window", 1), self.functional(true)]
    }

    fn functional(mut self, functional: bool) -> Self {
        self.options.functional = functional;
        self
    }

    fn gpu(&self) -> Gpu {
        self.simulator.gpu(&self.config, &self.options).unwrap()
    }

    fn compile(&self, body: &str) -> Kernel {
        let text =
            kernel_with(body).replacen(" data) ", &format!(" data) {} ", self.directives), 1);
        Module::from_text("test.ptx", &text)
            .and_then(|module| self.simulator.compile(&module, "test", &self.config, Some(32)))
            .unwrap_or_else(|error| panic!("{error}"))
    }

    /// Launches the kernel `times` on one device, and gives the last run.
    fn try_repeat(
        &self,
        body: &str,
        blocks: u64,
        threads: u64,
        times: u32,
    ) -> Result<Run, Failure> {
        let kernel = self.compile(body);
        let mut gpu = self.gpu();
        let data = gpu.allocate("data", 4 * self.words)?;
        let words = gpu.bytes_mut(data).as_chunks_mut().0;
        (0..).zip(words).for_each(|(index, word)| *word = (self.fill)(index).to_le_bytes());
        let mut launch =
            Launch::new([blocks, 1, 1], [threads, 1, 1]).argument(gpu.address(data).to_le_bytes());
        (launch.cluster, launch.cooperative) = (self.cluster, self.cooperative);
        let stats = (0..times).try_fold(Stats::default(), |_, _| gpu.launch(&kernel, &launch))?;
        Ok(Run {
            stats,
            data: gpu
                .bytes(data)
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word))
                .collect(),
        })
    }

    fn try_run(&self, body: &str, blocks: u64, threads: u64) -> Result<Run, Failure> {
        self.try_repeat(body, blocks, threads, 1)
    }

    fn run(&self, body: &str, blocks: u64, threads: u64) -> Run {
        self.try_run(body, blocks, threads).unwrap_or_else(|failure| panic!("{failure}"))
    }
}

/// Requires a failure of this kind, timed or not, whose message has all these `words`.
#[track_caller]
fn assert_fails(bench: &Bench, body: &str, shape: (u64, u64), kind: FailureKind, words: &[&str]) {
    for functional in [false, true] {
        let outcome = bench.clone().functional(functional).try_run(body, shape.0, shape.1);
        let failure = outcome.err().unwrap_or_else(|| panic!("no failure in {body}"));
        assert_eq!(failure.kind, kind, "{failure}");
        assert!(words.iter().all(|word| failure.message.contains(word)), "{words:?}: {failure}");
    }
}

#[track_caller]
fn assert_near(got: f64, want: f64, tolerance: f64) {
    assert!((got / want - 1.0).abs() <= tolerance, "{got} is not within {tolerance} of {want}");
}
