//! Programs that do things in any order.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::program::{HOST_BYTES, Program, address, warp};
use super::{Event, ramp};
use crate::gpu::Launch;

const BUFFER_BYTES: usize = 512;

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_program_replays_with_the_same_cycles_and_values(
        calls in prop::collection::vec((0..12, 0usize..1000, 0usize..1000), 0..50),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let mut program = Program::new(folder.path(), "app");
        let (mut modules, host) = (vec![program.load("app")], address(program.register()));
        let mut buffers = vec![program.allocate("", BUFFER_BYTES as u64)];
        for (call, a, b) in calls.into_iter().chain([(11, 0, 0)]) {
            let (buffer, in_host) = (buffers[a % buffers.len()], b % 4 * (HOST_BYTES / 4));
            let (module, variables) = &modules[b % modules.len()];
            match call {
                0 | 1 => buffers.push(program.allocate("", BUFFER_BYTES as u64)),
                2 if buffers.len() > 1 => program.free(buffers.swap_remove(a % buffers.len())),
                2 | 3 => program.write(buffer, b % 256, &ramp(a % 256, b as u8)),
                4 => program.write(buffer, 0, &[b as u8 % 2; BUFFER_BYTES]),
                5 => program.host.0.lock().unwrap()[in_host + a % 128] = a as u8,
                6 => program.write(variables[2], 0, &[a as u8 % 3]),
                7 if a % 2 == 0 && modules.len() > 1 => {
                    let (module, variables) = modules.swap_remove(b % modules.len());
                    program.gpu.unload(&module);
                    variables.into_iter().for_each(|variable| program.free(variable));
                }
                7 => modules.push(program.load("app")),
                8 => {
                    program.gpu.flush_l2();
                    program.tell(Event::FlushedL2);
                }
                _ => {
                    let own = address(buffer) + 4 * (b % 64) as u64;
                    let other = if call == 9 { host + in_host as u64 } else { address(buffers[0]) };
                    let launch = warp(if a % 3 == 0 { [other, own] } else { [own, other] });
                    program.launch(module, "add", &Launch { functional: a % 5 == 1, ..launch });
                }
            }
        }
        program.replay();
    }
}
