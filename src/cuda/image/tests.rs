use proptest::prelude::*;

use super::*;

const LZ4: u64 = 0x2000;
const FOR_ONE_ARCHITECTURE: u64 = 0x10_0000;

/// A fat binary of PTX, each entry of which holds its own architecture as its text.
fn fat_binary(entries: &[(u32, u64)]) -> Vec<u8> {
    let mut body = Vec::new();
    for &(architecture, flags) in entries {
        let text = format!("{architecture}\0\0");
        // An LZ4 block of literals alone.
        let token = (flags & LZ4 != 0).then_some((text.len() as u8) << 4);
        let payload: Vec<u8> = token.into_iter().chain(text.bytes()).collect();
        let (length, architecture) = (payload.len() as u64, u64::from(architecture) << 32);
        let header = [1 | 64 << 32, length, length, architecture, 0, flags, 0, text.len() as u64];
        body.extend(header.into_iter().flat_map(u64::to_le_bytes).chain(payload));
    }
    [&fatbin::MAGIC[..], &[1, 0, 16, 0], &(body.len() as u64).to_le_bytes(), &body].concat()
}

#[test]
fn a_gpu_takes_the_newest_ptx_that_it_can_run_or_else_the_oldest() {
    let bytes = fat_binary(&[(80, LZ4), (90, FOR_ONE_ARCHITECTURE), (75, 0)]);
    for (card, taken, later) in [
        (75, "75", None),
        (86, "80", None),
        (90, "90", None),
        (120, "80", None),
        (70, "75", Some(75)),
    ] {
        let image = Image::of(std::slice::from_ref(&bytes), card).unwrap();
        assert_eq!((image.units, image.later_architecture), (vec![taken.to_owned()], later));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_spoilt_fat_binary_is_read_or_refused_and_a_cut_one_refused(
        spoilt in prop::collection::vec((4usize..150, any::<u8>()), 1..6),
        cut in 4usize..150,
    ) {
        let mut bytes = fat_binary(&[(80, LZ4), (75, 0)]);
        prop_assert_eq!(Image::default().add(&bytes[..cut], 80), Err(Damaged));
        spoilt.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        let mut image = Image::default();
        prop_assert!(image.add(&bytes, 80).is_err() || image.units.len() <= 1);
    }
}
