//! A plugin's own GPU keys, through the library. `src/cli/tests.rs` has the commands.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use warpsim::plugin::{App, Extend, GpuKey, WarpScheduler, Warps};
use warpsim::{GpuConfig, Options, Outcome, Overrides, Scenario, Setting, Simulator, Status};

const LIMIT: GpuKey<u32> = GpuKey::integer("throttle.misses", "misses", 1..=64, 8)
    .meaning("The misses in flight at which a warp is held back");
const SHARE: GpuKey<f64> = GpuKey::real("throttle.share", "ratio", 0.0..=1.0, 0.5);
const EAGER: GpuKey<bool> = GpuKey::flag("l1.eager", true);

/// Stores the three keys as its template sees them.
const TEMPLATE: &str = ".version 8.0\n.target sm_80\n.address_size 64
    .visible .entry keys(.param .u64 out) {
        .reg .b64 %rd;
        ld.param.u64 %rd, [out];
        st.global.u32 [%rd], {{ gpu.throttle.misses }};
        st.global.u32 [%rd+4], {{ (gpu.throttle.share * 100) | int }};
        st.global.u32 [%rd+8], {{ gpu.l1.eager }};
        ret;
    }";

const WORKLOAD: &str = "buffers.out = { type = 'u32', len = 3 }
    step = [{ file = 'keys.ptx.j2', grid = 1, block = 1, args = ['out'] }]";

fn throttle(app: &mut App) {
    app.add_key(LIMIT).add_key(SHARE).add_key(EAGER);
}

fn simulator() -> Simulator {
    Simulator::new().with_plugin(throttle)
}

fn declaring<T: Copy + Into<Setting> + Send + Sync + 'static>(key: GpuKey<T>) -> Simulator {
    simulator().with_plugin(move |app: &mut App| _ = app.add_key(key))
}

fn a100(simulator: &Simulator) -> Result<GpuConfig, String> {
    simulator.load_gpu("a100", Path::new("")).map_err(|error| error.one_line())
}

fn values(config: &GpuConfig) -> (u32, f64, bool) {
    (config.value(LIMIT), config.value(SHARE), config.value(EAGER))
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// Runs `template` under the lines of a study, on a GPU file that sets `throttle.share`.
fn run_template(
    simulator: &Simulator,
    template: &str,
    study: &str,
    overrides: Overrides,
) -> Result<Vec<Outcome>, String> {
    let folder = folder_with(&[
        ("own.toml", "extends = 'a100'\nsms = 1\nthrottle.share = 0.25"),
        ("keys.ptx.j2", template),
        ("study.toml", &format!("gpu = 'own.toml'\n{WORKLOAD}\n{study}")),
    ]);
    let scenario = Scenario::load(simulator, folder.path().join("study.toml"), overrides);
    scenario.and_then(|scenario| scenario.run()).map_err(|error| error.one_line())
}

fn run(study: &str, overrides: Overrides) -> Result<Vec<Outcome>, String> {
    run_template(&simulator(), TEMPLATE, study, overrides)
}

fn column(rows: &[Outcome], name: &str) -> Vec<f64> {
    rows.iter().map(|row| row.number(name).unwrap_or_else(|| panic!("{}", row.error))).collect()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, String>, words: &str) {
    let error = outcome.err().unwrap_or_else(|| panic!("nothing was refused with: {words}"));
    assert!(error.contains(words), "no \"{words}\" in: {error}");
}

#[test]
fn a_key_has_its_default_until_it_is_set() {
    let mut config = a100(&simulator()).unwrap();
    assert_eq!(values(&config), (8, 0.5, true));
    config.set("throttle.misses", 64.0).unwrap();
    config.set("throttle.share", 1).unwrap();
    config.set("l1.eager", "False").unwrap();
    assert_eq!(values(&config), (64, 1.0, false));
    assert_eq!(config.get("throttle.misses"), Some(Setting::Integer(64)));
    assert_eq!(config.get("throttle.share"), Some(Setting::Real(1.0)));
}

#[test]
fn a_gpu_loaded_without_the_plugin_runs_with_the_defaults_and_cannot_set_them() {
    let mut config = GpuConfig::load("a100", Path::new("")).unwrap();
    assert_eq!(values(&config), (8, 0.5, true));
    assert!(simulator().gpu(&config, &Options::default()).is_ok());
    assert!(config.set("throttle.misses", 4).is_err());
}

#[test]
fn a_value_of_the_wrong_type_or_out_of_range_is_refused_and_changes_nothing() {
    let mut config = a100(&simulator()).unwrap();
    for (key, value, takes) in [
        ("throttle.misses", Setting::from(0), "a whole number from 1 to 64"),
        ("throttle.misses", 65.into(), "a whole number from 1 to 64"),
        ("throttle.misses", 2.5.into(), "a whole number from 1 to 64"),
        ("throttle.share", f64::NAN.into(), "a number from 0 to 1"),
        ("throttle.share", true.into(), "a number from 0 to 1"),
        ("l1.eager", 2.into(), "true or false"),
    ] {
        let refusal = config.set(key, value.clone()).unwrap_err().one_line();
        assert_eq!(refusal, format!("`gpu.{key}` cannot be `{value}`; it takes {takes}"));
    }
    assert_eq!(config, a100(&simulator()).unwrap());
}

#[test]
fn a_key_that_ends_in_warp_size_keeps_its_own_range() {
    const GROUP: GpuKey<u32> = GpuKey::integer("large.warp_size", "lanes", 1..=1024, 256);
    let mut config = a100(&declaring(GROUP)).unwrap();
    config.set("large.warp_size", 100).unwrap();
    assert_eq!(config.value(GROUP), 100);
    assert!(config.set("warp_size", 24).is_err() && config.set("sm.native_warp_size", 24).is_err());
}

#[test]
fn a_gpu_file_sets_keys_over_those_that_it_extends() {
    let folder = folder_with(&[
        ("a.toml", "extends = 'b.toml'\n[throttle]\nmisses = 3"),
        ("b.toml", "extends = 'a100'\nthrottle.misses = 2\n'gpu.l1.eager' = false"),
        ("misspelt.toml", "extends = 'a100'\nthrottle.mises = 2"),
    ]);
    let load = |name| simulator().load_gpu(name, folder.path()).map_err(|error| error.one_line());
    assert_eq!(values(&load("a.toml").unwrap()), (3, 0.5, false));
    assert_refused(
        load("misspelt.toml"),
        "misspelt.toml:2: unknown GPU key `throttle.mises`; did you mean `throttle.misses`?",
    );
}

#[test]
fn a_policy_is_made_with_the_values_of_each_point() {
    struct Oldest;
    impl WarpScheduler for Oldest {
        fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
            warps.oldest_first().find(|&seat| warps.is_ready(seat))
        }
    }
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let shared = Arc::clone(&seen);
    let simulator = simulator().with_plugin(move |app: &mut App| {
        let seen = Arc::clone(&shared);
        app.add_scheduler("oldest", move |context| {
            seen.lock().unwrap().insert((context.config.value(LIMIT), context.config.value(EAGER)));
            Oldest
        });
    });
    let study = "set.gpu.scheduler = 'oldest'
        sweep.gpu.throttle.misses = { from = 2, to = 3 }
        sweep.design = [{ name = 'plain' }, { name = 'lazy', gpu.l1.eager = false }]";
    let rows = run_template(&simulator, TEMPLATE, study, Overrides::default()).unwrap();
    assert_eq!(column(&rows, "gpu.throttle.misses"), [2.0, 2.0, 3.0, 3.0]);
    assert_eq!(*seen.lock().unwrap(), [(2, false), (2, true), (3, false), (3, true)].into());
}

#[test]
fn a_template_and_an_expression_see_the_default_the_file_the_scenario_and_the_override() {
    let metrics = "metrics = { misses = 'out[0]', share = 'out[1]', eager = 'out[2]' }
        study.assert = ['misses == gpu.throttle.misses', 'share == 100 * gpu.throttle.share']";
    let seen = |lines: &str, overrides| {
        let rows = run(&format!("{metrics}\n{lines}"), overrides).unwrap();
        assert_eq!(rows[0].status, Status::Ok, "{}", rows[0].error);
        ["misses", "share", "eager"].map(|name| column(&rows, name)[0])
    };
    let set = "[set]\ngpu.throttle.misses = 'gpu.throttle.misses * 2'\n'gpu.l1.eager' = false";
    let overrides = Overrides::default().set("gpu.throttle.misses", 5).set("gpu.l1.eager", true);
    assert_eq!(seen("", Overrides::default()), [8.0, 25.0, 1.0]);
    assert_eq!(seen(set, Overrides::default()), [16.0, 25.0, 0.0]);
    assert_eq!(seen(set, overrides), [5.0, 25.0, 1.0]);
}

#[test]
fn a_key_serves_as_a_baseline_and_in_a_plot() {
    let study = "sweep.gpu.throttle.misses = [2, 6]
        study.baseline = { gpu.throttle.misses = 2 }
        metrics.ratio = 'gpu.throttle.misses / baseline(gpu.throttle.misses)'
        plot = [{ x = 'gpu.throttle.misses', y = 'gpu.throttle.share' }]";
    let rows = run(study, Overrides::default()).unwrap();
    assert_eq!(column(&rows, "ratio"), [1.0, 3.0]);
    assert_eq!(column(&rows, "gpu.throttle.share"), [0.25, 0.25]);
}

#[test]
fn a_swept_value_out_of_range_costs_only_its_point() {
    let rows = run("sweep.gpu.throttle.misses = [64, 65]", Overrides::default()).unwrap();
    assert_eq!((rows[0].status, rows[1].status), (Status::Ok, Status::Invalid));
    assert!(rows[1].error.contains("`gpu.throttle.misses` cannot be `65`"), "{}", rows[1].error);
}

#[test]
fn a_misspelt_key_is_offered_wherever_a_key_can_stand() {
    let (bare, whole) = ("did you mean `throttle.misses`?", "did you mean `gpu.throttle.misses`?");
    for (study, offer) in [
        ("set.gpu.throttle.mises = 2", bare),
        ("set.'throttle.misses' = 2", whole),
        ("sweep.gpu.throttle.mises = [2]", bare),
        ("metrics.m = 'gpu.throttle.mises'", bare),
        ("metrics.m = 'throttle.misses'", whole),
    ] {
        assert_refused(run(study, Overrides::default()), offer);
    }
    assert_refused(run("", Overrides::default().set("gpu.throttle.mises", 2)), bare);
    assert_refused(run("", Overrides::default().set("throttle.misses", 2)), whole);
    let template = TEMPLATE.replace("misses", "mises");
    assert_refused(run_template(&simulator(), &template, "", Overrides::default()), whole);
}

#[test]
fn a_name_that_files_could_not_spell_or_tell_from_another_is_refused() {
    for (name, problem) in [
        ("", "has a bad name"),
        ("a..b", "has a bad name"),
        ("a.2b", "has a bad name"),
        ("a-b", "has a bad name"),
        ("camelCase", "has a bad name"),
        ("gpu.a", "has a bad name; `gpu`"),
        ("extends", "has a bad name; `extends`"),
        ("format.a", "has a bad name; `format`"),
        ("a.from", "has a bad name; `from`"),
        ("to.a", "has a bad name; `to`"),
        ("l1.kib", "is a built-in key"),
        ("dram", "conflicts with `dram.gib`"),
        ("sms.spare", "conflicts with `sms`"),
        ("throttle", "conflicts with `throttle.misses`"),
        ("throttle.misses.most", "conflicts with `throttle.misses`"),
        ("l1_kib", "conflicts with `l1.kib`; they would have the same column"),
    ] {
        let refusal = format!("a plugin's GPU key `{name}` {problem}");
        assert_refused(a100(&declaring(GpuKey::flag(name, true))), &refusal);
    }
    for name in ["throttle.misses_2", "sms2", "a.format", "a.gpu", "total"] {
        a100(&declaring(GpuKey::flag(name, true))).unwrap();
    }
}

#[test]
fn a_key_without_a_unit_a_range_or_a_default_in_it_is_refused() {
    let integer = |unit, min, max, default| GpuKey::integer("a", unit, min..=max, default);
    let real = |min, max, default| declaring(GpuKey::real("a", "ns", min..=max, default));
    for (simulator, problem) in [
        (declaring(integer(" ", 1, 2, 1)), "has no unit"),
        (declaring(integer("ns", 1, 2, 1).meaning("two\nlines")), "has a control character"),
        (declaring(integer("ns", 2, 1, 1)), "has the empty range 2..=1"),
        (declaring(integer("ns", 1, 2, 3)), "cannot have the default `3`; it takes a whole"),
        (real(1.0, 0.5, 1.0), "has the empty range 1..=0.5"),
        (real(0.0, f64::INFINITY, 1.0), "has the range 0..=inf"),
        (real(f64::NAN, 1.0, 1.0), "has the range NaN..=1"),
        (real(0.0, 1.0, f64::NAN), "cannot have the default `NaN`"),
    ] {
        assert_refused(a100(&simulator), &format!("a plugin's GPU key `a` {problem}"));
    }
}

#[test]
fn two_plugins_share_a_key_only_if_they_declare_it_alike() {
    assert_eq!(a100(&declaring(SHARE)), a100(&simulator()));
    for other in [
        declaring(GpuKey::real("throttle.share", "ratio", 0.0..=1.0, 0.75)),
        declaring(GpuKey::real("throttle.share", "ratio", 0.0..=2.0, 0.5)),
        declaring(GpuKey::flag("throttle.share", true)),
    ] {
        assert_refused(a100(&other), "`throttle.share` is declared twice, in different ways");
    }
}

#[test]
fn a_gpu_loaded_under_another_declaration_is_refused() {
    const WIDER: GpuKey<u32> = GpuKey::integer("throttle.misses", "misses", 1..=1000, 500);
    let config = a100(&Simulator::new().with_plugin(|app: &mut App| _ = app.add_key(WIDER)));
    let gpu = simulator().gpu(&config.unwrap(), &Options::default());
    assert_refused(gpu.map_err(|error| error.one_line()), "`throttle.misses` is declared twice");
}

#[test]
fn a_refused_key_stops_devices_and_scenarios_too() {
    let simulator = declaring(GpuKey::flag("sms", true));
    let gpu = simulator.gpu(&a100(&Simulator::new()).unwrap(), &Options::default());
    assert_refused(gpu.map_err(|error| error.one_line()), "`sms` is a built-in key");
    let rows = run_template(&simulator, TEMPLATE, "", Overrides::default());
    assert_refused(rows, "`sms` is a built-in key");
}
