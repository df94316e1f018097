//! The step of a launch.

use super::arguments::argument;
use super::buffers::Buffers;
use super::text::{self, Keys};
use crate::gpu::{Kernel, Launch};
use crate::program::Usage;

/// `keys` name the kernel.
pub fn step(
    mut keys: Keys,
    kernel: &Kernel,
    usage: Option<Usage>,
    launch: &Launch,
    buffers: &Buffers,
) -> String {
    let arguments = kernel.entry().parameters.iter().zip(&launch.arguments);
    let arguments = arguments.map(|(parameter, bytes)| argument(parameter, bytes, buffers));
    let optional = [
        ("cluster", launch.cluster.map(extent)),
        ("cooperative", launch.cooperative.then(|| "true".into())),
        ("args", (!launch.arguments.is_empty()).then(|| text::list(arguments))),
        ("shared_bytes", (launch.shared_bytes != 0).then(|| text::count(launch.shared_bytes))),
        ("max_blocks_per_sm", launch.max_blocks_per_sm.map(|most| most.to_string())),
        ("ptxas", usage.map(report)),
        ("functional", launch.functional.then(|| "true".into())),
    ];
    keys.extend([("grid", extent(launch.grid)), ("block", extent(launch.block))]);
    keys.extend(optional.into_iter().filter_map(|(key, value)| Some((key, value?))));
    text::lines(&keys)
}

fn extent(extent: [u64; 3]) -> String {
    match extent {
        [x, 1, 1] => x.to_string(),
        [x, y, 1] => text::list([x, y]),
        _ => text::list(extent),
    }
}

fn report(usage: Usage) -> String {
    let bytes = [("spill_bytes", usage.spill_traffic), ("frame_bytes", usage.frame_bytes.into())];
    let mut keys = vec![("registers", usage.registers.to_string())];
    keys.extend(
        bytes
            .into_iter()
            .filter(|&(_, bytes)| bytes != 0)
            .map(|(key, bytes)| (key, text::count(bytes))),
    );
    text::inline_table(&keys)
}
