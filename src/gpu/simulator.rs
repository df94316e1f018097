//! The built-in plugins and a researcher's own, from which devices are made.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use bevy_app::{App, Plugin};

use super::dispatch::DispatchPlugin;
use super::extend::DeclaredKeys;
use super::watchdog::WatchdogPlugin;
use super::{BlockScheduler, Gpu, Kernel, Options, designs};
use crate::config::{GpuConfig, KeyTable};
use crate::diagnostic::Diagnostic;
use crate::engine::{EnginePlugin, PolicyContext, Registry, order_systems};
use crate::exec::DivergenceModel;
use crate::memory::{DramScheduler, L1Bypass, MemoryPlugin, Prefetcher, ReplacementPolicy};
use crate::program::{Module, Usage};
use crate::sm::{Compactor, SmPlugin, WarpScheduler};
use crate::stats::{CustomMetrics, Metric, StatsPlugin};

type Installer = Arc<dyn Fn(&mut App) + Send + Sync>;

/// What the plugins have registered.
struct Catalogue {
    schedulers: Registry<dyn WarpScheduler>,
    models: Registry<dyn DivergenceModel>,
    replacements: Registry<dyn ReplacementPolicy>,
    block_schedulers: Registry<dyn BlockScheduler>,
    bypasses: Registry<dyn L1Bypass>,
    prefetchers: Registry<dyn Prefetcher>,
    dram_schedulers: Registry<dyn DramScheduler>,
    compactors: Registry<dyn Compactor>,
    /// Whether their systems can be put in order.
    order: Result<(), Diagnostic>,
    metrics: Vec<String>,
    keys: Result<KeyTable, Diagnostic>,
}

/// The built-in model and a researcher's plugins. It is cheap to clone, and makes a Bevy `App` for
/// each [`Gpu`].
#[derive(Clone, Default)]
pub struct Simulator {
    plugins: Vec<Installer>,
    catalogue: Arc<OnceLock<Catalogue>>,
}

impl Simulator {
    /// The built-in model.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a Bevy plugin, such as a `fn(&mut App)`, to every device.
    #[must_use]
    pub fn with_plugin(mut self, plugin: impl Plugin + Clone) -> Self {
        // Bevy refuses two plugins of one name, and all the closures of a function share theirs.
        let is_closure = plugin.name().ends_with("{{closure}}");
        self.plugins.push(Arc::new(move |app| match is_closure {
            true => plugin.build(app),
            false => _ = app.add_plugins(plugin.clone()),
        }));
        Self { catalogue: Arc::default(), ..self }
    }

    pub(crate) fn has_plugins(&self) -> bool {
        !self.plugins.is_empty()
    }

    fn app(&self) -> App {
        let mut app = App::empty();
        app.add_plugins((
            EnginePlugin,
            StatsPlugin,
            MemoryPlugin,
            SmPlugin,
            DispatchPlugin,
            WatchdogPlugin,
            designs::plugin,
        ));
        self.plugins.iter().for_each(|install| install(&mut app));
        app.finish();
        app.cleanup();
        app
    }

    fn catalogue(&self) -> &Catalogue {
        self.catalogue.get_or_init(|| {
            let mut app = self.app();
            // A test orders the built-in systems, which spares each run the time.
            let order = if self.has_plugins() { order_systems(app.world_mut()) } else { Ok(()) };
            let world = app.world();
            let declared = world.get_resource::<DeclaredKeys>();
            Catalogue {
                schedulers: world.resource::<Registry<_>>().clone(),
                models: world.resource::<Registry<_>>().clone(),
                replacements: world.resource::<Registry<_>>().clone(),
                block_schedulers: world.resource::<Registry<_>>().clone(),
                bypasses: world.resource::<Registry<_>>().clone(),
                prefetchers: world.resource::<Registry<_>>().clone(),
                dram_schedulers: world.resource::<Registry<_>>().clone(),
                compactors: world.resource::<Registry<_>>().clone(),
                order,
                metrics: world.resource::<CustomMetrics>().names(),
                keys: KeyTable::new(declared.map_or(&[], |keys| &keys.0)),
            }
        })
    }

    /// Every GPU key, unless a plugin has declared one that is refused.
    pub(crate) fn keys(&self) -> Result<&KeyTable, Diagnostic> {
        self.catalogue().keys.as_ref().map_err(Clone::clone)
    }

    /// As [`GpuConfig::load`], but the file and [`GpuConfig::set`] also take the plugins' keys.
    pub fn load_gpu(&self, name: &str, folder: &Path) -> Result<GpuConfig, Diagnostic> {
        GpuConfig::load_with(self.keys()?, name, folder)
    }

    /// Refuses keys that contradict each other, unknown policy names, and systems with no order.
    pub(crate) fn check(&self, config: &GpuConfig) -> Result<(), Diagnostic> {
        self.keys()?.check_agrees(config.keys())?;
        let catalogue = self.catalogue();
        catalogue.order.clone()?;
        catalogue.schedulers.check("scheduler", &config.scheduler)?;
        catalogue.models.check("divergence", &config.divergence)?;
        catalogue.replacements.check("l1.replacement", &config.l1_replacement)?;
        catalogue.replacements.check("l2.replacement", &config.l2_replacement)?;
        catalogue.block_schedulers.check("block_scheduler", &config.block_scheduler)?;
        catalogue.bypasses.check("l1.bypass", &config.l1_bypass)?;
        catalogue.prefetchers.check("prefetcher", &config.prefetcher)?;
        catalogue.dram_schedulers.check("dram.scheduler", &config.dram_scheduler)?;
        catalogue.compactors.check("compaction", &config.compaction)?;
        config.validate()
    }

    /// The built-in metrics in the order of their columns, then the plugins'.
    pub fn metric_names(&self) -> Vec<String> {
        let built_in = || Metric::all().iter().map(|metric| metric.name);
        let custom = self.catalogue().metrics.iter().map(String::as_str);
        built_in()
            .filter(|&name| custom.clone().all(|own| own != name))
            .chain(custom.clone())
            .map(Into::into)
            .collect()
    }

    /// Lowers a kernel for one GPU, or refuses every instruction that it cannot run. `registers` is
    /// what each thread has, and a kernel that needs more spills; without it, they are estimated.
    pub fn compile(
        &self,
        module: &Arc<Module>,
        kernel: &str,
        config: &GpuConfig,
        registers: Option<u32>,
    ) -> Result<Kernel, Diagnostic> {
        self.compile_as_reported(module, kernel, config, registers, None)
    }

    /// The same, with the registers and spills of `usage` unless `registers` are others.
    pub(crate) fn compile_as_reported(
        &self,
        module: &Arc<Module>,
        kernel: &str,
        config: &GpuConfig,
        registers: Option<u32>,
        usage: Option<Usage>,
    ) -> Result<Kernel, Diagnostic> {
        self.check(config)?;
        let model =
            self.catalogue().models.make(&config.divergence, &PolicyContext::new(config, 0, 0));
        Kernel::compile(module, kernel, config, registers, usage, &*model)
    }

    /// A new device, with empty memory and cold caches.
    pub fn gpu(&self, config: &GpuConfig, options: &Options) -> Result<Gpu, Diagnostic> {
        self.check(config)?;
        Ok(Gpu::new(self.app(), config, options, self.has_plugins()))
    }
}
