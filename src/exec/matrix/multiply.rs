//! A product, in pieces of 8 by 8 sums. All is read before anything is written, as a result may be
//! a source.

use smallvec::SmallVec;

use super::descriptor::Descriptor;
use super::rule::Rule;
use super::tiles::{interleaved, separated};
use crate::arith::dot::{Element, Factors, LINE_BYTES, LINES, Sums, add_doubles};
use crate::exec::code::Operation;
use crate::exec::registers::{GROUP, Input};
use crate::exec::{Code, Context, Outcome, WarpState};
use crate::program::{Form, Multiply, WARPGROUP};

/// The sources of A, of B, and the rest.
pub(super) fn split_sources<'a>(operation: &'a Operation, multiply: &Multiply) -> [&'a [Input]; 3] {
    let [of_a, of_b] = multiply.factor_sources();
    let inputs = &operation.inputs;
    [&inputs[..of_a], &inputs[of_a..of_a + of_b], &inputs[of_a + of_b..]]
}

impl WarpState<'_> {
    pub(super) fn multiply(
        &mut self,
        operation: &Operation,
        multiply: &Multiply,
        group: usize,
        cx: &mut Context<'_>,
    ) -> Outcome {
        let rule = Rule::of(multiply, &cx.code.config);
        match multiply.form {
            Form::QuadPairs { a, b } => {
                self.multiply_in_quads(operation, multiply, [a, b], rule, group)
            }
            _ if multiply.a == Element::F64 => self.multiply_doubles(operation, multiply, group),
            _ => return self.multiply_tiles(operation, multiply, rule, group, cx),
        }
        Ok(())
    }

    fn multiply_tiles(
        &mut self,
        operation: &Operation,
        multiply: &Multiply,
        rule: Rule,
        group: usize,
        cx: &mut Context<'_>,
    ) -> Outcome {
        let [a, b, c] = split_sources(operation, multiply);
        let (down, deep) = (multiply.rows() / LINES, multiply.depth_bytes() / LINE_BYTES);
        let lane = group * GROUP;
        let describe = |input, major| Descriptor::new(self.registers.get(input, lane), major);
        let (shared_a, shared_b, negates, adds) = match multiply.form {
            Form::Warpgroup { shared_a, b: major, negates } => {
                self.check_warpgroup(1 << lane, cx)?;
                let adds = self.registers.get(c[multiply.sum_registers(multiply.c)], lane) != 0;
                (
                    shared_a.map(|major| describe(a[0], major)),
                    Some(describe(b[0], major)),
                    negates,
                    adds,
                )
            }
            _ => (None, None, false, true),
        };

        let first_strip = self.place_in_warpgroup(lane, cx.code) * down;
        let mut rows = Factors::default();
        for strip in 0..down {
            for step in 0..deep {
                let tile = match shared_a {
                    Some(a) => {
                        self.described_tile(("A", a), [first_strip + strip, step], lane, cx)?
                    }
                    None => self.registers.tile(a[step * down + strip], group),
                };
                rows.push(multiply.a, &tile);
            }
        }
        if negates {
            rows.negate();
        }

        let mut pieces = SmallVec::<[Sums; 4]>::with_capacity(down * multiply.shape.n / LINES);
        let mut columns = Factors::default();
        for strip in 0..multiply.shape.n / LINES {
            columns.clear();
            for step in 0..deep {
                let tile = match shared_b {
                    Some(b) => self.described_tile(("B", b), [strip, step], lane, cx)?,
                    None => self.registers.tile(b[strip * deep + step], group),
                };
                columns.push(multiply.b, &tile);
            }
            for rows in rows.steps().chunks(multiply.shape.k) {
                let mut sums = match adds {
                    true => self.registers.sums(c, multiply.c, pieces.len(), group),
                    false => Sums::default(),
                };
                rule.add(rows, columns.steps(), &mut sums);
                pieces.push(sums);
            }
        }
        self.registers.set_sums(&operation.results, multiply.d, group, &pieces);
        Ok(())
    }

    fn place_in_warpgroup(&self, lane: usize, code: &Code) -> usize {
        (self.first_thread(code) as usize + lane) / GROUP % WARPGROUP
    }

    /// The offset of each row of shared memory that a `wgmma` reads for the 32 lanes from `lane` on.
    pub(in crate::exec) fn described_rows(
        &self,
        operation: &Operation,
        multiply: &Multiply,
        lane: usize,
        code: &Code,
    ) -> Vec<u64> {
        let Form::Warpgroup { shared_a, b: major, .. } = multiply.form else { return Vec::new() };
        let [a, b, _] = split_sources(operation, multiply);
        let (down, deep) = (multiply.rows() / LINES, multiply.depth_bytes() / LINE_BYTES);
        let first_strip = self.place_in_warpgroup(lane, code) * down;
        let of_a = shared_a.map(|major| (a[0], major, first_strip..first_strip + down));
        let mut rows = Vec::new();
        for (input, major, strips) in
            of_a.into_iter().chain([(b[0], major, 0..multiply.shape.n / LINES)])
        {
            let descriptor = Descriptor::new(self.registers.get(input, lane), major);
            let tiles = strips.flat_map(|strip| (0..deep).map(move |step| [strip, step]));
            rows.extend(tiles.flat_map(|tile| descriptor.rows(tile)));
        }
        rows
    }

    /// B has one strip of columns in every shape of f64.
    fn multiply_doubles(&mut self, operation: &Operation, multiply: &Multiply, group: usize) {
        let [a, b, c] = split_sources(operation, multiply);
        let down = multiply.rows() / LINES;
        let read = |input| self.registers.doubles(input, group);
        let mut pieces = [[[0; LINES]; LINES]; 2];
        for (strip, sums) in pieces[..down].iter_mut().enumerate() {
            *sums = interleaved(&read(c[2 * strip]), &read(c[2 * strip + 1]));
            for (step, &b) in b.iter().enumerate() {
                add_doubles(multiply.rounding, &read(a[step * down + strip]), &read(b), sums);
            }
        }
        for (strip, sums) in pieces[..down].iter().enumerate() {
            let [even, odd] = &separated(sums);
            self.registers.set_doubles(operation.results[2 * strip], group, even);
            self.registers.set_doubles(operation.results[2 * strip + 1], group, odd);
        }
    }
}
