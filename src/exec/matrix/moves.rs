//! `ldmatrix`, `stmatrix` and `movmatrix`.

use std::array::from_fn;

use super::groups_of;
use super::tiles::transposed;
use crate::arith::dot::{LINE_BYTES, LINES, Tile};
use crate::exec::code::Operation;
use crate::exec::registers::GROUP;
use crate::exec::{Context, LaneMask, Outcome, WarpState};
use crate::program::{RowOrder, Rows};

/// The row of each lane.
type Lines = [[u8; LINE_BYTES]; GROUP];

/// The lanes of `group` that name a row.
pub(in crate::exec) fn naming_lanes(rows: &Rows, group: usize) -> std::ops::Range<usize> {
    group * GROUP..group * GROUP + LINES * usize::from(rows.registers)
}

impl WarpState<'_> {
    pub(super) fn load_rows(
        &mut self,
        operation: &Operation,
        rows: &Rows,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome {
        cx.touched.begin(LINE_BYTES as u32);
        for group in groups_of(lanes) {
            let mut tiles = [Tile::default(); 4];
            let lines: &mut Lines = bytemuck::cast_mut(&mut tiles);
            for (line, lane) in lines.iter_mut().zip(naming_lanes(rows, group)) {
                *line = *self.shared_row(rows.at, operation.inputs[0], ("loads", lane), cx)?;
            }
            for (number, &place) in operation.results.iter().enumerate() {
                let tile = match rows.order {
                    RowOrder::Plain => tiles[number],
                    RowOrder::TransposedHalves => transposed(&tiles[number]),
                    // Two registers share 16 rows, and each takes eight columns of them.
                    RowOrder::TransposedBytes => {
                        let lines = &bytemuck::cast_ref::<_, Lines>(&tiles)[number / 2 * 16..];
                        let column = |line| from_fn(|row| lines[row][number % 2 * LINES + line]);
                        bytemuck::cast::<[[u8; LINE_BYTES]; LINES], _>(from_fn(column))
                    }
                };
                self.registers.set_tile(place, group, &tile);
            }
        }
        Ok(())
    }

    pub(super) fn store_rows(
        &mut self,
        operation: &Operation,
        rows: &Rows,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome {
        cx.touched.begin(LINE_BYTES as u32);
        for group in groups_of(lanes) {
            let mut tiles = [Tile::default(); 4];
            for (tile, &input) in tiles.iter_mut().zip(&operation.inputs[1..]) {
                let held = self.registers.tile(input, group);
                *tile = match rows.order {
                    RowOrder::Plain => held,
                    RowOrder::TransposedHalves => transposed(&held),
                    RowOrder::TransposedBytes => columns_of_bytes(&held),
                };
            }
            let lines: &Lines = bytemuck::cast_ref(&tiles);
            for (line, lane) in lines.iter().zip(naming_lanes(rows, group)) {
                *self.shared_row(rows.at, operation.inputs[0], ("stores", lane), cx)? = *line;
            }
        }
        Ok(())
    }

    pub(super) fn transpose(&mut self, operation: &Operation, group: usize) {
        let tile = transposed(&self.registers.tile(operation.inputs[0], group));
        self.registers.set_tile(operation.results[0], group, &tile);
    }
}

/// The columns of 16 by 8 bytes, which a register holds as four would hold the sums of `mma.m16n8`.
fn columns_of_bytes(held: &Tile) -> Tile {
    let byte = |row: usize, column: usize| {
        held[row % LINES * 4 + column / 2].to_le_bytes()[row / LINES * 2 + column % 2]
    };
    bytemuck::cast::<[[u8; LINE_BYTES]; LINES], _>(from_fn(|column| {
        from_fn(|row| byte(row, column))
    }))
}
