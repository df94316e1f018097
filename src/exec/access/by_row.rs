//! The usual access: aligned, and within one piece of memory, so it is checked once for all lanes.

use bytemuck::Pod;

use super::pattern::{HALF, Pattern, survey};
use super::spaces::{common_span, is_read_only, resolve};
use super::{WIDEST, little_endian, put_little_endian};
use crate::exec::code::Operation;
use crate::exec::registers::{GROUP, Input, Place, Registers};
use crate::exec::{Context, Device, DeviceView, LaneMask, PendingStores, WarpState, lanes_of};
use crate::program::{Access, Op, Space};

/// One element of one group of lanes.
struct Element<'a> {
    active: u32,
    addresses: &'a [u64; GROUP],
    /// The address of the element in the lane that is lowest in memory.
    lowest: u64,
    pattern: Pattern,
}

impl Element<'_> {
    #[inline(always)]
    fn offset(&self, lane: usize) -> usize {
        (self.addresses[lane] - self.lowest) as usize
    }

    #[inline(always)]
    fn load<T: Pod, const SIZE: usize>(&self, span: &[u8], row: &mut [T; GROUP]) {
        let cells = span.as_chunks::<SIZE>().0;
        let Some(last) = cells.len().checked_sub(1) else { return };
        // Every offset is in range; the clamp only spares each lane a branch.
        let read =
            |lane| bytemuck::pod_read_unaligned(&cells[(self.offset(lane) / SIZE).min(last)]);
        if self.active != u32::MAX {
            return lanes_of(self.active.into()).for_each(|lane| row[lane] = read(lane));
        }
        for (half, first) in row.as_chunks_mut::<HALF>().0.iter_mut().zip([0, HALF]) {
            match self.pattern {
                Pattern::Same => *half = [read(first); HALF],
                Pattern::Neighbours => bytemuck::cast_slice_mut(half)
                    .copy_from_slice(&span[self.offset(first)..][..SIZE * HALF]),
                Pattern::Other => (0..HALF).for_each(|lane| half[lane] = read(first + lane)),
            }
        }
    }

    #[inline(always)]
    fn store<T: Pod>(&self, span: &mut [u8], row: &[T; GROUP]) {
        let size = size_of::<T>();
        if self.pattern == Pattern::Neighbours && self.active == u32::MAX {
            for (half, first) in row.as_chunks::<HALF>().0.iter().zip([0, HALF]) {
                span[self.offset(first)..][..size * HALF]
                    .copy_from_slice(bytemuck::cast_slice(half));
            }
            return;
        }
        for lane in lanes_of(self.active.into()) {
            span[self.offset(lane)..][..size].copy_from_slice(bytemuck::bytes_of(&row[lane]));
        }
    }
}

impl WarpState<'_> {
    /// Does the load or store and returns true, or else changes nothing.
    #[inline]
    pub(super) fn access_by_row(
        &mut self,
        operation: &Operation,
        access: &Access,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> bool {
        let is_store = match operation.op {
            Op::Load(_) => false,
            Op::Store(_) if cx.device.journal.is_none() => true,
            _ => return false,
        };
        let (touched, bytes) = (&mut *cx.touched, u64::from(access.bytes()));
        let pointer = (access.pointer(), operation.inputs[0]);
        let survey = survey(self.registers, pointer, access.bytes(), lanes, &mut touched.addresses);
        let place = resolve(access.space, survey.lowest);
        if survey.bits & (bytes - 1) != 0 || is_store && is_read_only(place.0) {
            return false;
        }
        let length = (survey.highest - survey.lowest).saturating_add(bytes);
        let Some((span, start)) = common_span(cx.code, &mut cx.device, cx.block, place, length)
        else {
            return false;
        };
        touched.mark(place.0, lanes);
        touched.rebase = start.wrapping_sub(survey.lowest);
        (touched.extent, touched.solid) = (Some((start, length)), survey.dense || length == bytes);

        touched.pattern = survey.pattern;

        let pattern = match survey.pattern {
            // The other elements of their vectors lie between.
            Pattern::Neighbours if access.elements > 1 => Pattern::Other,
            pattern => pattern,
        };
        let addresses = &touched.addresses;
        let rows = Rows { operation, access, lanes, addresses, lowest: survey.lowest, pattern };
        let is_global = place.0 == Space::Global;
        if !is_store {
            rows.load(span, self.registers);
            if let DeviceView::Shared(device, stores) = &cx.device
                && is_global
                && stores.may_cover(&(place.1..place.1 + length))
            {
                rows.load_pending(device, stores, self.registers);
            }
        } else if !is_global {
            let span = cx.block.shared_span(cx.code, place.1, length).unwrap_or_default();
            rows.store(span, self.registers);
        } else if let DeviceView::Shared(_, stores) = &mut cx.device {
            rows.store_pending(touched.solid.then_some(length), stores, self.registers);
        } else {
            cx.device.touch(place.1, length, true, |span| rows.store(span, self.registers));
        }
        true
    }
}

/// An access whose addresses have been checked.
struct Rows<'a> {
    operation: &'a Operation,
    access: &'a Access,
    lanes: LaneMask,
    addresses: &'a [[u64; GROUP]; 2],
    lowest: u64,
    pattern: Pattern,
}

impl Rows<'_> {
    /// Visits each element of each group, with the numbers of both.
    #[inline(always)]
    fn for_each_element(&self, mut visit: impl FnMut(&Element<'_>, usize, usize)) {
        for (group, addresses) in self.addresses.iter().enumerate() {
            let active = (self.lanes >> (group * GROUP)) as u32;
            if active == 0 {
                continue;
            }
            let element = Element { active, addresses, lowest: self.lowest, pattern: self.pattern };
            for index in 0..self.access.elements as usize {
                visit(&element, index, group);
            }
        }
    }

    /// `span` starts at the lowest address.
    #[inline(always)]
    fn load(&self, span: &[u8], registers: &mut Registers) {
        let size = self.access.ty.bytes() as usize;
        self.for_each_element(|element, index, group| {
            let to = self.operation.results[index];
            load(element, &span[index * size..], self.access, registers, to, group)
        });
    }

    fn store(&self, span: &mut [u8], registers: &Registers) {
        let size = self.access.ty.bytes() as usize;
        self.for_each_element(|element, index, group| {
            let from = self.operation.inputs[1 + index];
            store(element, &mut span[index * size..], size, registers, from, group)
        });
    }

    /// Loads again the lanes whose bytes their own SM has written in this window.
    #[inline(never)]
    fn load_pending(&self, device: &Device, stores: &PendingStores, registers: &mut Registers) {
        let Access { ty, .. } = *self.access;
        let length = u64::from(self.access.bytes());
        for lane in lanes_of(self.lanes) {
            let address = self.addresses.as_flattened()[lane];
            if stores.may_cover(&(address..address + length))
                && let Some((committed, _)) = device.peek(address, length)
            {
                let bytes = &mut [0; WIDEST][..committed.len()];
                bytes.copy_from_slice(committed);
                stores.overlay(address, bytes);
                for (&to, value) in
                    self.operation.results.iter().zip(bytes.chunks(ty.bytes() as usize))
                {
                    registers.set(to, lane, ty.extend(little_endian(value)));
                }
            }
        }
    }

    /// `solid` is its length, if it leaves no gaps.
    #[inline(never)]
    fn store_pending(&self, solid: Option<u64>, stores: &mut PendingStores, registers: &Registers) {
        let row = &mut [0; GROUP * 16];
        if let Some(span) = solid.and_then(|length| row.get_mut(..length as usize)) {
            self.store(span, registers);
            return stores.write(self.lowest, span);
        }
        let bytes = &mut row[..self.access.bytes() as usize];
        for lane in lanes_of(self.lanes) {
            let elements = bytes.chunks_mut(self.access.ty.bytes() as usize);
            for (element, &from) in elements.zip(&self.operation.inputs[1..]) {
                put_little_endian(element, registers.get(from, lane));
            }
            stores.write(self.addresses.as_flattened()[lane], bytes);
        }
    }
}

#[inline(always)]
fn load(
    element: &Element<'_>,
    span: &[u8],
    access: &Access,
    registers: &mut Registers,
    to: Place,
    group: usize,
) {
    match (access.ty.bytes() as usize, to) {
        (4, Place::Narrow(row)) => element.load::<_, 4>(span, registers.narrow_mut(row, group)),
        (8, Place::Wide(row)) => element.load::<_, 8>(span, registers.wide_mut(row, group)),
        (size, _) => {
            for lane in lanes_of(element.active.into()) {
                let value = little_endian(&span[element.offset(lane)..][..size]);
                registers.set(to, group * GROUP + lane, access.ty.extend(value));
            }
        }
    }
}

#[inline(always)]
fn store(
    element: &Element<'_>,
    span: &mut [u8],
    size: usize,
    registers: &Registers,
    from: Input,
    group: usize,
) {
    match (size, from) {
        (4, Input::Reg(Place::Narrow(row))) => element.store(span, registers.narrow(row, group)),
        (8, Input::Reg(Place::Wide(row))) => element.store(span, registers.wide(row, group)),
        (4, Input::Value(value)) => element.store(span, &[value as u32; GROUP]),
        (8, Input::Value(value)) => element.store(span, &[value; GROUP]),
        _ => {
            for lane in lanes_of(element.active.into()) {
                let value = registers.get(from, group * GROUP + lane);
                put_little_endian(&mut span[element.offset(lane)..][..size], value);
            }
        }
    }
}
