use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;

use super::*;

const SHARED: u64 = 1 << 45;

fn at(address: u64) -> Mapping {
    Mapping { address, physical: address % PHYSICAL_ALIGN }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_access_is_found_exactly_when_one_live_buffer_holds_it(
        steps in prop::collection::vec((0u64..200, 1u64..40, any::<Option<usize>>()), 1..40),
    ) {
        // Some start in the middle of a range, and the rest around it.
        let base = range_address(3) - 100;
        let (mut device, mut live) = (Device::default(), Vec::<(BufferId, u64, u64)>::new());
        for (offset, bytes, freed) in steps {
            let start = base + offset / 4 * 4;
            let is_clear = live.iter().all(|&(_, from, to)| to <= start || start + bytes <= from);
            let made = device.allocate_at("b", bytes, at(start));
            prop_assert_eq!(made.is_ok(), is_clear);
            live.extend(made.map(|id| (id, start, start + bytes)));
            if let Some(choice) = freed.filter(|_| !live.is_empty()) {
                device.free(live.swap_remove(choice % live.len()).0);
            }
        }
        for address in base - 8..base + 260 {
            let is_held = live.iter().any(|&(_, from, to)| from <= address && address + 4 <= to);
            prop_assert_eq!(device.span(address, 4).is_some(), is_held);
        }
    }
}

#[test]
fn a_freed_buffer_keeps_its_name_for_the_message_and_its_range_to_itself() {
    let mut device = Device::default();
    let first = device.allocate("first", 64).unwrap();
    device.free(first);
    assert_ne!(device.allocate("second", 64).unwrap(), first);
    assert_eq!(
        device.describe(Device::address(first) + 8),
        "offset 8 of buffer `first`, which has been freed"
    );
}

#[test]
fn a_mapping_into_a_window_or_beyond_physical_memory_is_refused() {
    let beyond = Mapping { address: SHARED, physical: 300 << 30 };
    let askew = Mapping { address: SHARED, physical: 8 };
    for mapping in [at(0), at(1 << 32), at(u64::MAX - 7), beyond, askew] {
        assert!(Device::default().allocate_at("b", 16, mapping).is_err(), "{mapping:?}");
    }
}

struct Sevens(AtomicUsize);

impl HostMemory for Sevens {
    fn fetch(&self, _: u64, bytes: &mut [u8]) -> Option<()> {
        self.0.fetch_add(bytes.len(), Ordering::Relaxed);
        bytes.fill(7);
        Some(())
    }
}

#[test]
fn a_launch_fetches_only_the_pages_that_it_touches_and_each_once() {
    let (mut device, host) = (Device::default(), Arc::new(Sevens(AtomicUsize::new(0))));
    let buffer = device.allocate_at("shared", 1 << 30, at(SHARED)).unwrap();
    device.mirror(buffer);
    device.fetch_from(host.clone());
    for is_first in [true, false] {
        for offset in [5 << 20, (5 << 20) + 64] {
            assert_eq!(device.span(SHARED + offset, 2).unwrap().0, [7, 7]);
        }
        assert_eq!(host.0.swap(0, Ordering::Relaxed), 64 << 10);
        let pages = device.take_fetched();
        assert!(matches!(&pages[..], [page] if page.offset == 5 << 20 && page.is_news == is_first));
    }
}
