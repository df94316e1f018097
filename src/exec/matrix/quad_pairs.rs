//! `mma.m8n8k4` of f16: product `p` of four is in lanes `4 p` to `4 p + 3`, and in those 16 above.

use super::multiply::split_sources;
use super::rule::Rule;
use super::tiles::{narrowed, widened};
use crate::arith::dot::{Element, Factors, LINES, Sums, Tile};
use crate::exec::WarpState;
use crate::exec::code::Operation;
use crate::exec::registers::{GROUP, Input};
use crate::program::{Major, Multiply};

const QUAD: usize = 4;

/// The product that `lane` works on, and its place among that one's eight lanes.
#[inline(always)]
fn product_and_place(lane: usize) -> (usize, usize) {
    (lane / QUAD % QUAD, lane % QUAD + lane / 16 * QUAD)
}

/// The sum that a register of a lane holds, if that is an f32.
#[inline(always)]
fn single(sums: &mut [Sums; QUAD], register: usize, lane: usize) -> &mut u32 {
    let (product, place) = product_and_place(lane);
    &mut sums[product][place & 0b101 | register & 0b10][register & 0b101 | place & 0b10]
}

/// The same of a pair of f16 sums.
#[inline(always)]
fn pair(halves: &mut [Tile; QUAD], register: usize, lane: usize) -> &mut u32 {
    let (product, place) = product_and_place(lane);
    &mut halves[product][QUAD * place + register % QUAD]
}

impl WarpState<'_> {
    pub(super) fn multiply_in_quads(
        &mut self,
        operation: &Operation,
        multiply: &Multiply,
        [a_major, b_major]: [Major; 2],
        rule: Rule,
        group: usize,
    ) {
        let [a, b, c] = split_sources(operation, multiply);
        let mut factors = Factors::default();
        self.push_quad_factors(a, a_major, group, &mut factors);
        self.push_quad_factors(b, b_major, group, &mut factors);
        let (a, b) = factors.steps().split_at(QUAD * QUAD);

        let mut sums = [[[0; LINES]; LINES]; QUAD];
        let mut halves = [[0; GROUP]; QUAD];
        for (register, &input) in c.iter().enumerate() {
            let tile = self.registers.tile(input, group);
            match multiply.c {
                Element::F16 => {
                    (0..GROUP).for_each(|at| *pair(&mut halves, register, at) = tile[at])
                }
                _ => (0..GROUP).for_each(|at| *single(&mut sums, register, at) = tile[at]),
            }
        }
        for (product, sums) in sums.iter_mut().enumerate() {
            if multiply.c == Element::F16 {
                *sums = widened(&halves[product]);
            }
            rule.add(&a[QUAD * product..][..QUAD], &b[QUAD * product..][..QUAD], sums);
            if multiply.d == Element::F16 {
                halves[product] = narrowed(sums);
            }
        }
        for (register, &result) in operation.results.iter().enumerate() {
            let mut tile = [0; GROUP];
            match multiply.d {
                Element::F16 => {
                    (0..GROUP).for_each(|at| tile[at] = *pair(&mut halves, register, at))
                }
                _ => (0..GROUP).for_each(|at| tile[at] = *single(&mut sums, register, at)),
            }
            self.registers.set_tile(result, group, &tile);
        }
    }

    /// Four steps for each product in turn, so two products to a tile.
    fn push_quad_factors(&self, inputs: &[Input], major: Major, group: usize, to: &mut Factors) {
        let mut tiles = [[[0u16; LINES]; LINES]; 2];
        for (register, &input) in inputs[..2].iter().enumerate() {
            let held: [u16; 2 * GROUP] = bytemuck::cast(self.registers.tile(input, group));
            for (at, &bits) in held.iter().enumerate() {
                let (product, place) = product_and_place(at / 2);
                let index = 2 * register + at % 2;
                let (line, k) = match major {
                    Major::K => (place, index),
                    Major::Lines => (place / QUAD * QUAD + index, place % QUAD),
                };
                tiles[product / 2][line][product % 2 * QUAD + k] = bits;
            }
        }
        tiles.into_iter().for_each(|tile| to.push(Element::F16, &bytemuck::cast(tile)));
    }
}
