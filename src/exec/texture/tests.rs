//! Fetches against the CUDA Programming Guide's formulas, written out plainly.

use proptest::prelude::*;
use proptest::sample::select;

use super::AddressMode::{self, *};
use super::sample::{Image, Position};
use super::{Filter, Sampler, Texture};
use crate::arith::Type;
use crate::program::Lookup;

const PLAIN: Sampler = Sampler {
    filter: Filter::Point,
    address: [Clamp; 3],
    is_normalized: false,
    reads_fractions: false,
};

fn fetch(texture: &Texture, bytes: &[u8], lookup: Lookup, at: Position) -> [u32; 4] {
    Image { texture, bytes, physical: 0, read: &mut Vec::new() }.fetch(lookup, at)
}

fn at(x: f32, y: f32) -> Position {
    Position { coordinates: [x, y, 0.0].map(f32::to_bits), offsets: [0; 3] }
}

/// A texture of one float channel, in which texel `n` holds `n * n + 1`.
fn squares(shape: &[u64], sampler: Sampler) -> (Texture, Vec<u8>) {
    let texels = 0..shape.iter().product::<u64>();
    let bytes: Vec<u8> = texels.flat_map(|n| ((n * n + 1) as f32).to_le_bytes()).collect();
    (Texture::new((0, bytes.len() as u64), Type::F32, 1, shape, None, sampler).unwrap(), bytes)
}

/// Walks to the texture one copy of it at a time.
fn walk(mut index: i64, size: i64, mode: AddressMode) -> Option<i64> {
    while !(0..size).contains(&index) {
        index = match (mode, index < 0) {
            (Border, _) => return None,
            (Clamp, true) => 0,
            (Clamp, false) => size - 1,
            (Wrap, true) => index + size,
            (Wrap, false) => index - size,
            (Mirror, true) => -1 - index,
            (Mirror, false) => 2 * size - 1 - index,
        };
    }
    Some(index)
}

/// Interpolates along the outermost of `axes`, each a size, a coordinate and an offset.
fn formula(axes: &[(u64, f32, i32)], sampler: Sampler, outer: i64) -> f64 {
    let Some((&(size, x, offset), inner)) = axes.split_last() else {
        return (outer * outer + 1) as f64;
    };
    let x = f64::from(x) * if sampler.is_normalized { size as f64 } else { 1.0 };
    let mode = if sampler.is_normalized || sampler.address[0] == Border {
        sampler.address[0]
    } else {
        Clamp
    };
    let texel = |i: f64| {
        let i = walk(i as i64 + i64::from(offset), size as i64, mode);
        i.map_or(0.0, |i| formula(inner, sampler, outer * size as i64 + i))
    };
    if sampler.filter == Filter::Point {
        return texel(x.floor());
    }
    let i = (x - 0.5).floor();
    let alpha = ((x - 0.5 - i) * 256.0).round() / 256.0;
    (1.0 - alpha) * texel(i) + alpha * texel(i + 1.0)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_fetch_follows_the_formula_in_every_mode(
        axes in prop::collection::vec((1u64..7, -3f32..8.0, -8..8), 1..=3),
        filter in select(&[Filter::Point, Filter::Linear]),
        address in select(&[Clamp, Wrap, Mirror, Border]),
        is_normalized: bool,
        has_offsets: bool,
    ) {
        let scale = if is_normalized { 0.4 } else { 1.0 };
        let axes: Vec<_> = axes.iter().map(|a| (a.0, a.1 * scale, a.2 * i32::from(has_offsets))).collect();
        let sampler = Sampler { filter, address: [address; 3], is_normalized, ..PLAIN };
        let (texture, bytes) = squares(&axes.iter().map(|axis| axis.0).collect::<Vec<_>>(), sampler);
        let mut at = Position::default();
        for (axis, &(_, x, offset)) in axes.iter().enumerate() {
            (at.coordinates[axis], at.offsets[axis]) = (x.to_bits(), offset);
        }
        let [got, ..] = fetch(&texture, &bytes, Lookup::Sample, at);
        prop_assert_eq!(f32::from_bits(got), formula(&axes, sampler, 0) as f32);
    }
}

#[test]
fn no_coordinate_reads_outside_the_texture() {
    for address in [Clamp, Wrap, Mirror, Border] {
        for filter in [Filter::Point, Filter::Linear] {
            let sampler = Sampler { filter, address: [address; 3], is_normalized: true, ..PLAIN };
            let (texture, bytes) = squares(&[3, 2], sampler);
            for x in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, -1e-40] {
                let [got, ..] = fetch(&texture, &bytes, Lookup::Sample, at(x, -x));
                assert!((0.0..=26.0).contains(&f32::from_bits(got)), "{sampler:?} at {x}");
            }
        }
    }
}

#[test]
fn a_gather_goes_counter_clockwise_and_rounds_its_coordinates_as_a_filter_does() {
    let (texture, bytes) = squares(&[4, 2], PLAIN);
    let gather = |x| fetch(&texture, &bytes, Lookup::Gather(0), at(x, 1.0)).map(f32::from_bits);
    assert_eq!(gather(2.49), [26.0, 37.0, 5.0, 2.0]);
    assert_eq!(gather(2.499), [37.0, 50.0, 10.0, 5.0]);
}

#[test]
fn elements_widen_by_their_type_or_to_fractions() {
    let bytes = [0x80, 0xff, 0x00, 0x3c];
    let read = |element: Type, reads_fractions| {
        let (channels, sampler) = (4 / element.bytes(), Sampler { reads_fractions, ..PLAIN });
        let texture = Texture::new((0, 4), element, channels.into(), &[1], None, sampler).unwrap();
        fetch(&texture, &bytes, Lookup::Index, Position::default())
    };
    assert_eq!(read(Type::U8, false), [128, 255, 0, 60]);
    assert_eq!(read(Type::S8, false).map(|bits| bits as i32), [-128, -1, 0, 60]);
    assert_eq!(read(Type::S16, false).map(|bits| bits as i32), [-128, 0x3c00, 0, 0]);
    assert_eq!(read(Type::U8, true).map(f32::from_bits), [128.0 / 255.0, 1.0, 0.0, 60.0 / 255.0]);
    assert_eq!(read(Type::S8, true).map(f32::from_bits), [-1.0, -1.0 / 127.0, 0.0, 60.0 / 127.0]);
    assert_eq!(f32::from_bits(read(Type::U16, true)[0]), 65408.0 / 65535.0);
    assert_eq!(f32::from_bits(read(Type::F16, false)[1]), 1.0);
}
