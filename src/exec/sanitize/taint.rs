//! Where undefined values are: those that nothing wrote, and those shuffled from a lane that takes no
//! part. Correct code often reads such a value and throws it away, so only its use is reported.

use std::ops::Range;

use super::Map;
use super::findings::{FindingId, Findings};
use crate::exec::LaneMask;
use crate::program::{Reg, Slot};

/// For each byte of one lane's access, its undefined bits.
pub type Bits = [u8; 32];

/// Whose memory a byte is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Block { rank: u32 },
    Thread { warp: u32, lane: u8 },
}

/// Some bits of some lanes of a register come from what `origin` reports.
#[derive(Clone, Copy, PartialEq)]
pub struct Taint {
    pub reg: Reg,
    pub lanes: LaneMask,
    pub bits: u64,
    pub origin: FindingId,
    /// It has only been moved, and along with defined bits, as a struct's padding is.
    pub may_be_padding: bool,
}

/// What the instruction at hand reads of undefined memory.
pub struct Loaded {
    pub lanes: LaneMask,
    pub bits: Bits,
    pub origin: FindingId,
}

#[derive(Default)]
pub struct Taints {
    /// By warp, for those that have any.
    registers: Map<u32, Vec<Taint>>,
    /// The undefined bits of each byte that has been stored with some.
    memory: Map<(Owner, u32), (u8, FindingId)>,
    pub loaded: Vec<Loaded>,
}

impl Taints {
    #[inline]
    pub fn are_in_registers(&self, warp: u32) -> bool {
        !self.registers.is_empty() && self.registers.contains_key(&warp)
    }

    #[inline]
    pub fn are_in_memory(&self) -> bool {
        !self.memory.is_empty()
    }

    pub fn take(&mut self, warp: u32) -> Vec<Taint> {
        self.registers.remove(&warp).unwrap_or_default()
    }

    pub fn add(&mut self, warp: u32, new: Taint) {
        if new.lanes == 0 || new.bits == 0 {
            return;
        }
        let taints = self.registers.entry(warp).or_default();
        match taints.iter_mut().find(|old| Taint { lanes: new.lanes, ..**old } == new) {
            Some(old) => old.lanes |= new.lanes,
            None => taints.push(new),
        }
    }

    /// A lane reads `bytes`.
    pub fn load(&mut self, owner: Owner, bytes: Range<u32>, lane: usize) {
        let mut found = None;
        for (place, byte) in (0..size_of::<Bits>()).zip(bytes) {
            if let Some(&(bits, origin)) = self.memory.get(&(owner, byte)) {
                let none = Loaded { lanes: 1 << lane, bits: Bits::default(), origin };
                found.get_or_insert(none).bits[place] = bits;
            }
        }
        self.loaded.extend(found);
    }

    pub fn clear(&mut self, owner: Owner, bytes: Range<u32>) {
        bytes.for_each(|byte| _ = self.memory.remove(&(owner, byte)));
    }

    pub fn store(&mut self, owner: Owner, start: u32, bits: &[u8], origin: FindingId) {
        for (&bits, place) in bits.iter().zip(0..).filter(|(bits, _)| **bits != 0) {
            self.memory.entry((owner, start.wrapping_add(place))).or_insert((0, origin)).0 |= bits;
        }
    }

    /// A call or a return copies slots of the frame at `from.0` to those of the frame at `to.0`.
    pub fn pass(&mut self, owner: Owner, from: (u32, &[Slot]), to: (u32, &[Slot])) {
        for (source, target) in from.1.iter().zip(to.1) {
            for byte in 0..source.bytes.min(target.bytes) {
                let target = (owner, to.0 + target.offset + byte);
                match self.memory.remove(&(owner, from.0 + source.offset + byte)) {
                    Some(taint) => self.memory.insert(target, taint),
                    None => self.memory.remove(&target),
                };
            }
        }
    }

    pub fn confirm(&self, owner: Owner, bytes: Range<u32>, findings: &mut Findings<'_>) {
        let tainted = bytes.filter_map(|byte| self.memory.get(&(owner, byte)));
        tainted.for_each(|&(_, origin)| findings.confirm(origin));
    }
}

impl Loaded {
    /// `bytes` has a bit for each byte that nothing wrote.
    pub fn unwritten(lanes: LaneMask, bytes: u32, origin: FindingId) -> Self {
        let bits = std::array::from_fn(|byte| if bytes >> byte & 1 != 0 { u8::MAX } else { 0 });
        Self { lanes, bits, origin }
    }
}
