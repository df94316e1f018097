mod files;
mod program;
mod random;

use std::fs;

use tempfile::tempdir;

use self::program::{Program, address, cycles_of, warp};
use super::Event;
use super::modules::Modules;
use super::script::{Draft, Script};
use crate::arith::Type;
use crate::exec::texture::{AddressMode, Filter, Sampler, Texture};
use crate::gpu::{Launch, Simulator};
use crate::program::{Module, Usage};
use crate::scenario::{MAX_STEPS, Overrides, Scenario, Status};

fn ramp(bytes: usize, first: u8) -> Vec<u8> {
    (0..bytes).map(|at| first.wrapping_add((at % 251) as u8)).collect()
}

/// Two rows of 32 words, which take 384 bytes.
fn texture(address: u64, mode: AddressMode) -> Texture {
    let (filter, modes) = (Filter::Point, [mode, AddressMode::Border, mode]);
    let sampler = Sampler { filter, address: modes, is_normalized: false, reads_fractions: false };
    Texture::new((address, 384), Type::S32, 1, &[32, 2], Some(256), sampler).unwrap()
}

#[test]
fn frees_reuse_stored_pointers_and_variables_replay_with_the_same_cycles_and_values() {
    let folder = tempdir().unwrap();
    let mut program = Program::new(folder.path(), "app");
    let [sum, first, brief] = [4096, 4096, 64].map(|bytes| program.allocate("", bytes));
    program.free(brief);
    let ((module, variables), (idle, its_own)) = (program.load("app.ptx"), program.load("app.ptx"));
    program.write(first, 0, &ramp(4096, 1));
    program.write(its_own[2], 0, &[0; 4]);
    program.usage = Some(Usage { registers: 24, spill_traffic: 0, frame_bytes: 0 });
    (0..3).for_each(|_| program.launch(&module, "add", &warp([address(sum), address(first) + 16])));
    program.free(first);
    let (second, table) = (program.allocate("", 256), program.allocate("", 8));
    assert_eq!(address(second), address(first));
    program.write(second, 64, &ramp(100, 7));
    program.write(table, 0, &(address(second) + 60).to_le_bytes());
    program.write(variables[2], 0, &[9]);
    program.launch(&module, "follow", &warp([address(sum) + 128, address(table)]));
    program.gpu.flush_l2();
    program.tell(Event::FlushedL2);
    let again = warp([address(sum), address(second)]);
    program.launch(&idle, "add", &Launch { functional: true, ..again.clone() });
    let (_, never_launched) = program.load("unused.ptx");
    program.launch(&module, "add", &again);
    program.free(never_launched[0]);
    program.launch(&idle, "add", &again);
    let text = program.replay();
    for words in [r#"args = ["b0", "b1 + 16"]"#, "repeat = 3", "ptxas = { registers = 24 }"] {
        assert!(text.contains(words), "no {words} in\n{text}");
    }
    assert!(!text.contains("\nb2 =") && !text.contains("unused"), "{text}");
}

#[test]
fn what_the_host_writes_to_its_own_memory_is_there_before_the_launch_that_finds_it() {
    let folder = tempdir().unwrap();
    let mut program = Program::new(folder.path(), "app");
    let ((module, _), start) = (program.load("app"), address(program.register()));
    for round in 0..3 {
        program.host.0.lock().unwrap()[65_500..][..128].copy_from_slice(&ramp(128, round / 2));
        program.launch(&module, "add", &warp([start + 199_000, start + 65_500]));
    }
    assert_eq!(program.replay().matches("value_file").count(), 2);
}

#[test]
fn textures_keep_their_handles_whether_their_memory_is_gone_shared_or_yet_to_come() {
    let folder = tempdir().unwrap();
    let mut program = Program::new(folder.path(), "app");
    let ((module, _), out) = (program.load("app"), program.allocate("", 512));
    let gone = program.allocate("", 1024);
    program.texture(texture(address(gone) + 512, AddressMode::Wrap));
    program.free(gone);
    program.launch(&module, "add", &warp([address(out); 2]));
    for (round, offset, mode) in
        [(1, 512, AddressMode::Wrap), (2, 32, AddressMode::Mirror), (3, 64, AddressMode::Clamp)]
    {
        let texels = program.allocate("", 1024);
        program.write(texels, 0, &ramp(1024, round));
        let handle = program.texture(texture(address(texels) + offset, mode));
        assert_eq!(handle, u64::from(round));
        program.launch(&module, "fetch", &warp([address(out) + 128 * handle, handle]));
        program.free(texels);
    }
    program.launch(&module, "add", &warp([address(out); 2]));
    program.replay();
}

#[test]
fn arguments_keep_every_bit_and_the_heap_its_place() {
    let folder = tempdir().unwrap();
    let mut program = Program::new(folder.path(), "app");
    let ((module, _), out) = (program.load("app"), program.allocate("", 48 * 6));
    program.gpu.set_limit("heap.kib", 64).unwrap();
    program.tell(Event::Limit { key: "heap.kib", value: 64 });
    let singles = [0.1, -0.0, f32::NEG_INFINITY, f32::from_bits(0xffc0_0123), 1e-45, 7.038531e-26];
    let doubles = [1e300, -0.0, f64::INFINITY, f64::from_bits(u64::MAX), 5e-324, 2.0];
    for (at, (single, double)) in (0..).zip(singles.into_iter().zip(doubles)) {
        let fields = [u64::MAX - at, address(out) + 48 * at, at << 63].map(u64::to_le_bytes);
        let launch = Launch::new([1; 3], [1; 3]).argument(fields.as_flattened());
        let launch = launch.argument(single.to_le_bytes()).argument(double.to_le_bytes());
        let launch = launch.argument(single.to_le_bytes()).argument([255]).argument([1, 2, 200]);
        program.launch(&module, "keep", &launch);
    }
    let text = program.replay();
    assert!(text.contains(r#""b3 + 48", { u32 = [0, 2147483648] }], -0.0"#), "{text}");
    assert!(text.contains("], 0.1, 1e300") && text.contains(r#""gpu.heap.kib" = 64"#), "{text}");
}

#[test]
fn a_capture_serves_as_a_workload_on_other_gpus() {
    let folder = tempdir().unwrap();
    let mut program = Program::new(folder.path(), "app");
    let ((module, _), sum) = (program.load("app"), program.allocate("", 128));
    program.launch(&module, "add", &warp([address(sum); 2]));
    let cycles = cycles_of(&program.finish().unwrap());
    let study = folder.path().join("study.toml");
    let text = "set.gpu = { scale = 0.03125, scheduler = 'lrr' }
        sweep = { workload = ['app.toml'], gpu = ['a100', 'h100'] }
        study.assert = 'b3[0] == 3'";
    fs::write(&study, text).unwrap();
    let points =
        Scenario::load(&Simulator::new(), study, Overrides::default()).unwrap().run().unwrap();
    let is_the_same = |at: usize| points[at].number("cycles").unwrap().to_string() == cycles[0];
    assert!(
        points.iter().all(|point| point.status == Status::Ok) && is_the_same(0) && !is_the_same(1)
    );
}

#[test]
fn a_launch_that_has_not_ended_is_left_out() {
    let folder = tempdir().unwrap();
    for ended in 0..2 {
        let mut program = Program::new(folder.path(), "app");
        let ((module, _), (other, _)) = (program.load("app"), program.load("other"));
        let launch = warp([address(program.allocate("", 128)); 2]);
        (0..ended).for_each(|_| program.launch(&module, "add", &launch));
        program.begin(&other, "add", &launch);
        assert_eq!(program.finish().map_or(0, |path| cycles_of(&path).len()), ended);
    }
    assert!(!folder.path().join("app.capture/other.ptx").exists());
}

#[test]
fn recording_stops_at_the_most_steps_that_a_scenario_executes() {
    let folder = tempdir().unwrap();
    let mut program = Program::new(folder.path(), "app");
    let (module, _) = program.load("app");
    for _ in 0..MAX_STEPS + 5 {
        program.begin(&module, "add", &warp([0; 2]));
        program.tell(Event::Launched(&[]));
    }
    let [error] = &program.errors[..] else { panic!("{:?}", program.errors) };
    assert!(error.message().contains("after 100000 launches"));
    assert!(fs::read_to_string(program.finish().unwrap()).unwrap().ends_with("repeat = 100000\n"));
}

#[test]
fn a_launch_that_would_make_the_text_too_long_is_not_added() {
    let (mut script, modules) = (Script::default(), Modules::default());
    let mut add =
        |digit: u32| script.add(Draft::default(), digit.to_string().repeat(25 << 20), &modules);
    assert!(add(1).and(add(2)).and(add(2)).is_ok());
    assert!(add(3).unwrap_err().message().contains("64 MiB"));
    assert_eq!(script.launches(), 3);
}

#[test]
fn a_program_with_no_buffers_has_its_heap_in_the_same_place_and_equal_modules_share_a_file() {
    let ptx = ".version 8.8\n.target sm_80\n.address_size 64
        .extern .func (.param .b64 block) malloc(.param .b64 bytes);
        .visible .entry _Z5touchv() {
            .reg .b64 d; .param .b64 bytes; .param .b64 block;
            st.param.b64 [bytes], 16; call.uni (block), malloc, (bytes); ld.param.b64 d, [block];
            ld.global.u64 d, [d];
        }";
    let folder = tempdir().unwrap();
    let mut program = Program::new(folder.path(), "app");
    for name in ["first", "second"] {
        let module = Module::from_text(name, ptx).unwrap();
        program.launch(&module, "touch", &Launch::new([1; 3], [32, 1, 1]));
    }
    assert!(program.replay().ends_with("kernel = \"touch\"\ngrid = 1\nblock = 32\nrepeat = 2\n"));
}
