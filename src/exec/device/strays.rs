//! Addresses that are in no buffer: what to call them, and the loads that are forgiven.

use std::collections::BTreeMap;

use super::places::{locate, range_address};
use super::{Buffer, Device, State};
use crate::program::Pc;

/// A page of a card's memory, within which a stray load rarely faults there.
pub const USUAL_SLACK: u64 = 2 << 20;
/// An address is blamed on a buffer that has no range of its own from this near.
const NEAR: u64 = 1 << 20;

/// The message of each instruction's first stray load.
pub(in crate::exec) type StrayLoads = BTreeMap<Pc, String>;

/// How far `address` lies outside the buffer at `start`.
fn distance(address: u64, (start, buffer): (u64, &Buffer)) -> u64 {
    start.saturating_sub(address).max(address.saturating_sub(start + buffer.bytes as u64))
}

impl Device {
    fn nearest(&self, address: u64) -> Option<(u64, &Buffer)> {
        let (range, _) = locate(address);
        let is_near = |&(start, buffer): &(u64, &Buffer)| {
            let has_range = range < self.buffers.len() && start == range_address(range);
            has_range || distance(address, (start, buffer)) < NEAR
        };
        self.neighbours(address).filter(is_near).min_by_key(|&near| distance(address, near))
    }

    /// Whether `address` is less than `slack` bytes from a live buffer.
    pub(in crate::exec) fn is_within(&self, slack: u64, address: u64) -> bool {
        self.neighbours(address)
            .any(|near| near.1.state == State::Live && distance(address, near) < slack)
    }

    /// Where `address` is, for a message.
    pub fn describe(&self, address: u64) -> String {
        match self.nearest(address) {
            Some((start, Buffer { name, bytes, state, .. })) => {
                let offset = address.wrapping_sub(start) as i64;
                let fact = match state {
                    State::Freed => "has been freed".into(),
                    _ => format!("has {bytes} bytes"),
                };
                format!("offset {offset} of buffer `{name}`, which {fact}")
            }
            None if address < 1 << 32 => {
                format!("offset {address} from a null pointer, in no buffer")
            }
            None if self.mirror.has_host() && address < 1 << 48 => {
                format!("address {address:#x}, which is in no buffer and may be a host pointer")
            }
            None => format!("address {address:#x}, which is in no buffer"),
        }
    }

    /// The same of an address in a buffer, in fewer words.
    pub(in crate::exec) fn name_place(&self, address: u64) -> String {
        match self.holder(address) {
            Some(id) => format!("offset {} of buffer `{}`", address - id.0, self.buffer(id).name),
            None => self.describe(address),
        }
    }

    /// A message for each instruction that has loaded outside a buffer since this was last called.
    pub fn take_stray_loads(&mut self) -> impl Iterator<Item = String> + use<> {
        std::mem::take(&mut self.stray_loads).into_values()
    }
}
