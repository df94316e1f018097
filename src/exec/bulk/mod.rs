//! Bulk copies and reductions. A copy reads its source at issue, and writes global memory then too.
//! What it has for shared memory travels as messages.

mod tensor_map;
mod tile;

use std::ops::Range;

pub use tensor_map::Tiling;
use tensor_map::{MAP_BYTES, TensorMap};
pub(super) use tile::swizzled_chunks;
use tile::{Row, Tile};

use super::access::{Intent, Request, little_endian, put_little_endian};
use super::code::Operation;
use super::message::{Content, Delivery};
use super::registers::Input;
use super::{Context, LaneMask, Message, Outcome, Outgoing, WarpState, lanes_of};
use crate::arith::{AtomicKind, Type, atomic_update};
use crate::program::{BulkCopy, BulkOp, Pc, Pointer, Route, Space};

/// Addresses and sizes are multiples of this.
const CHUNK_BYTES: usize = 16;

/// One thread's bulk copy, as its timing needs it.
#[derive(Clone, Debug, PartialEq)]
pub struct Transfer {
    pub route: Route,
    pub is_tiled: bool,
    /// The type that it reduces in.
    pub reduces: Option<Type>,
    /// The rows of its box and their bytes, those out of bounds included.
    pub rows: u64,
    pub bytes: u64,
    /// The physical addresses that it reads or writes.
    pub spans: Vec<Range<u64>>,
    /// For when its bytes have come.
    pub messages: Vec<Message>,
    pub(super) pc: Pc,
    pub(super) lane: usize,
    /// Where it reads its block's shared memory, if it does.
    pub(super) shared_source: Option<u32>,
    /// From the addresses of `spans` to those that the kernel sees.
    rebase: u64,
}

impl Transfer {
    pub(super) fn global_rows(&self) -> impl Iterator<Item = Range<u64>> {
        let seen = |physical: u64| physical.wrapping_add(self.rebase);
        self.spans.iter().map(move |span| seen(span.start)..seen(span.end))
    }
}

/// Copies `source` over `target`, or combines the two.
pub(super) fn reduce(
    target: &mut [u8],
    source: &[u8],
    reduction: Option<(AtomicKind, Type)>,
    is_global: bool,
) {
    let Some((kind, ty)) = reduction else { return target.copy_from_slice(source) };
    let size = ty.bytes() as usize;
    for (target, source) in target.chunks_exact_mut(size).zip(source.chunks_exact(size)) {
        let (old, operand) = (little_endian(target), little_endian(source));
        put_little_endian(target, atomic_update(kind, ty, old, operand, 0, is_global));
    }
}

impl WarpState<'_> {
    pub(super) fn use_tma(
        &mut self,
        operation: &Operation,
        op: &BulkOp,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome {
        let inputs = &operation.inputs;
        let first = lanes.trailing_zeros() as usize;
        for lane in lanes_of(lanes) {
            let is_as_first = |&input: &Input| {
                self.registers.get(input, lane) == self.registers.get(input, first)
            };
            match *op {
                // ptxas has a warp make these once, which CUTLASS's epilogues rely on.
                BulkOp::Copy(BulkCopy {
                    route: Route::Store | Route::Prefetch,
                    reduction: None,
                    ..
                }) if lane != first && inputs.iter().all(is_as_first) => {}
                BulkOp::Copy(ref copy) => self.copy_in_bulk(copy, inputs, lane, cx)?,
                BulkOp::Replace { map, field } => {
                    let mut value = self.read_map((map, inputs[0]), lane, cx)?;
                    value.replace(field, self.registers.get(inputs[1], lane));
                    self.write_map((map, inputs[0]), &value, lane, cx)?;
                }
                BulkOp::CopyMap { to, from } => {
                    let value = self.read_map((from, inputs[1]), lane, cx)?;
                    self.write_map((to, inputs[0]), &value, lane, cx)?;
                }
                BulkOp::Commit | BulkOp::Wait { .. } => break,
            }
        }
        Ok(())
    }

    fn read_map(
        &mut self,
        at: (Pointer, Input),
        lane: usize,
        cx: &mut Context<'_>,
    ) -> Outcome<TensorMap> {
        let mut request = self.request(at, lane, (MAP_BYTES, Tiling::MAP_ALIGN), Intent::Read);
        // Where the driver puts a parameter is no fault of the kernel's.
        request.align = if request.space == Space::Bank { 1 } else { request.align };
        let mut map = [0; MAP_BYTES];
        self.touch_in_order(request, cx, |bytes| map.copy_from_slice(bytes))?;
        Ok(bytemuck::cast(map))
    }

    fn write_map(
        &mut self,
        at: (Pointer, Input),
        map: &TensorMap,
        lane: usize,
        cx: &mut Context<'_>,
    ) -> Outcome {
        let request = self.request(at, lane, (MAP_BYTES, Tiling::MAP_ALIGN), Intent::Write);
        let write = |bytes: &mut [u8]| bytes.copy_from_slice(bytemuck::bytes_of(map));
        self.touch_in_order(request, cx, write).map(drop)
    }

    /// What a lane's copy moves.
    fn tile_of(
        &mut self,
        copy: &BulkCopy,
        inputs: &[Input],
        lane: usize,
        cx: &mut Context<'_>,
    ) -> Outcome<Tile> {
        let global = match copy.route {
            Route::Store => (copy.to, inputs[0]),
            _ => (copy.from, inputs[1]),
        };
        let extent: Vec<_> =
            inputs[4..].iter().map(|&it| self.registers.get(it, lane) as u32).collect();
        let tile = if copy.is_tiled {
            let space = self.request(global, lane, (0, 1), Intent::Read).space;
            if !matches!(space, Space::Global | Space::Const | Space::Bank) {
                let what = "uses a tensor map in local or shared memory, which the TMA cannot read; \
                            declare a parameter that holds one `const __grid_constant__`";
                return Err(self.fault(cx, lane, what));
            }
            let map = self.read_map(global, lane, cx)?;
            Tile::of_tensor(&map, &extent, copy.route)
        } else {
            Tile::plain(self.request(global, lane, (0, 1), Intent::Read).address, extent[0])
        };
        tile.map_err(|what| self.fault(cx, lane, &what))
    }

    fn copy_in_bulk(
        &mut self,
        copy: &BulkCopy,
        inputs: &[Input],
        lane: usize,
        cx: &mut Context<'_>,
    ) -> Outcome {
        let tile = self.tile_of(copy, inputs, lane, cx)?;
        let reduction = copy.reduction.map(|(kind, ty)| (kind, ty.unwrap_or(tile.reduced_as())));
        let target = self.request((copy.to, inputs[0]), lane, tile.room(), Intent::Write);
        let target = matches!(copy.route, Route::Load | Route::Across)
            .then(|| self.shared_place(target, cx))
            .transpose()?;
        let source = self.request((copy.from, inputs[1]), lane, tile.room(), Intent::Read);
        let shared_source = matches!(copy.route, Route::Store | Route::Across)
            .then(|| self.own_offset(source, "starts a bulk copy from memory", cx))
            .transpose()?;
        let mut bytes = match shared_source {
            Some(offset) => tile.read(&cx.block.shared, offset),
            None if copy.route == Route::Load => tile.blank(),
            None => Vec::new(),
        };

        let mut spans = Vec::new();
        let mut rebase = 0;
        for Row { address, within } in tile.rows().filter(|_| copy.route != Route::Across) {
            let intent = if copy.route == Route::Store { Intent::Write } else { Intent::Read };
            let request = Request::new(lane, Space::Global, address, within.len(), intent);
            let request = Request { align: if copy.is_tiled { 1 } else { CHUNK_BYTES }, ..request };
            let start = self.touch_in_order(request, cx, |global| match copy.route {
                Route::Load => tile.load(&mut bytes[within], global),
                Route::Store => reduce(global, &bytes[within], reduction, true),
                Route::Across | Route::Prefetch => {}
            });
            match start {
                Ok(start) => {
                    spans.push(start..start + request.bytes as u64);
                    rebase = address.wrapping_sub(start);
                }
                Err(fault) if copy.route != Route::Prefetch => return Err(fault),
                Err(_) => {}
            }
        }

        let mut messages = Vec::new();
        if let Some(to) = target {
            let barrier = self.barrier_beside(to, (copy.barrier, inputs[2]), lane, cx)?;
            let swizzle_bytes = tile.swizzle_bytes();
            let delivery = Delivery { offset: to.offset, bytes, swizzle_bytes, reduction, barrier };
            let ranks = if copy.multicasts {
                self.multicast_to(inputs[3], lane, cx)?
            } else {
                1 << to.rank
            };
            let message = |rank| self.message(rank as u32, Content::Data(delivery.clone()), cx);
            messages.extend(lanes_of(ranks).map(message));
        }
        cx.block.outbox.push(Outgoing::Transfer(Transfer {
            route: copy.route,
            is_tiled: copy.is_tiled,
            reduces: reduction.map(|(_, ty)| ty),
            rows: tile.row_count(),
            bytes: tile.bytes(),
            spans,
            messages,
            pc: self.control.pc(),
            lane,
            shared_source,
            rebase,
        }));
        Ok(())
    }

    /// A bit for each rank that a multicast goes to.
    fn multicast_to(&self, mask: Input, lane: usize, cx: &Context<'_>) -> Outcome<u64> {
        let ranks = u64::from(self.registers.get(mask, lane) as u16);
        let blocks = cx.code.geometry.blocks_per_cluster();
        if ranks >> blocks != 0 {
            let what = format!(
                "multicasts to rank {}, beyond its cluster of {blocks}; a step's `cluster` sets that",
                ranks.ilog2()
            );
            return Err(self.fault(cx, lane, &what));
        }
        Ok(ranks)
    }
}
