//! The causes that lie in how a kernel is written, each of which has a what-if that removes it.

use super::{Basis, CLEAR_GAIN, Facts, Finding, WORTH_NAMING};
use crate::report::explain::accesses::{
    Direction, SharedAccess, Total, is_shared_atomic, sectors_in_words,
};
use crate::report::explain::profile::ratio;
use crate::report::explain::what_if::WhatIf;
use crate::report::explain::words::{counted, percent, size};
use crate::report::number::rounded;

/// Loads and stores are both named if neither wastes this many times the sectors of the other.
const LOPSIDED: u64 = 3;

impl Facts<'_> {
    pub(super) fn flaws(&self) -> Vec<Finding> {
        let rules = [
            Self::scattered_accesses,
            Self::bank_conflicts,
            Self::scattered_constants,
            Self::spills,
            Self::local_arrays,
            Self::divergence,
            Self::global_atomics,
            Self::shared_atomics,
        ];
        rules.iter().filter_map(|rule| rule(self)).collect()
    }

    /// What is said of more warps, which must not contradict their what-if.
    fn same_queue(&self) -> &'static str {
        let gain = self.gain(WhatIf::TwiceTheWarps);
        match gain.basis == Basis::Simulated && gain.speedup >= CLEAR_GAIN {
            true => ". More would help, but would not remove the cause.",
            false => ". More would only queue behind the same accesses.",
        }
    }

    fn scattered_accesses(&self) -> Option<Finding> {
        let wasteful = |direction| Some((direction, self.accesses.excess_sectors(direction)?));
        let mut wastes: Vec<_> = Direction::BOTH.into_iter().filter_map(wasteful).collect();
        let most = wastes.iter().map(|(_, total)| total.amount).max()?;
        wastes.retain(|(_, total)| LOPSIDED * total.amount > most);
        let nouns: Vec<_> = wastes.iter().map(|(way, _)| format!("{}s", way.noun())).collect();
        let sentences = wastes.iter().map(|(direction, Total { place, there, .. })| {
            format!("A warp's {} at {place} takes {}.", direction.noun(), sectors_in_words(there))
        });
        let evidence = sentences.collect::<Vec<_>>().join(" ");
        let advice = "Coalesce: let neighbouring lanes access neighbouring addresses. Make threadIdx.x \
            the innermost index, change the data's layout or order, or pass it through a tile in shared memory.";
        let cause = format!("uncoalesced {}", nouns.join(" and "));
        Some(
            Finding::new(&cause, &evidence, self.gain(WhatIf::Coalescing), advice)
                .of_warps(self.same_queue()),
        )
    }

    fn bank_conflicts(&self) -> Option<Finding> {
        let kinds = [SharedAccess::Plain, SharedAccess::Rows, SharedAccess::Atomic];
        let kinds =
            kinds.into_iter().filter_map(|kind| Some((kind, self.accesses.conflicts(kind)?)));
        let (kind, Total { place, there, .. }) = kinds.max_by_key(|(_, total)| total.amount)?;
        let advice = match kind {
            SharedAccess::Plain => {
                "Pad shared rows by one word, or let neighbouring lanes use neighbouring words."
            }
            SharedAccess::Rows => {
                "Pad shared rows by 16 bytes, or swizzle their 16-byte pieces, so that eight rows of a column lie in different banks."
            }
            // No padding parts lanes at one word, and they have a rule of their own.
            SharedAccess::Atomic => return None,
        };
        let extra = rounded(ratio(there.bank_conflicts, there.issues), 2);
        let evidence =
            format!("The accesses at {place} have the most. Conflicts add {extra} passes to each.");
        let gain = self.gain(WhatIf::NoBankConflicts);
        Some(
            Finding::new("shared-memory bank conflicts", &evidence, gain, advice)
                .of_warps(self.same_queue()),
        )
    }

    fn scattered_constants(&self) -> Option<Finding> {
        let Total { place, there, .. } = self.accesses.total(|_, it| it.constant_replays)?;
        let addresses = rounded(1.0 + ratio(there.constant_replays, there.issues), 2);
        let evidence = format!(
            "A warp's load at {place} asks for {addresses} different addresses, and the constant \
             cache serves one at a time."
        );
        let advice = "Copy the table to shared memory, or read it from global memory through L1. \
            Keep constant memory for what all lanes read at one address.";
        let gain = self.gain(WhatIf::ConstantBroadcast);
        let cause = "lanes that index constant memory apart";
        Some(Finding::new(cause, &evidence, gain, advice).of_warps(self.same_queue()))
    }

    fn local_traffic(&self) -> Option<String> {
        let Total { amount, place, .. } = self.accesses.local_bytes()?;
        Some(format!("local memory: {}, most at {place}.", size(amount)))
    }

    fn spills(&self) -> Option<Finding> {
        let evidence = format!(
            "With {} a thread spills {}, which it loads and stores in {}",
            counted(self.kernel.kernel.registers().into(), "register"),
            counted(self.kernel.stats.spill_bytes, "byte"),
            self.local_traffic()?
        );
        let advice = "Allow it more registers, with a looser launch bound or -maxrregcount, or keep \
            fewer values live. More registers may cost occupancy.";
        let gain = self.gain(WhatIf::NoSpills);
        Some(Finding::new("register spills", &evidence, gain, advice).of_warps(self.same_queue()))
    }

    fn local_arrays(&self) -> Option<Finding> {
        let gain = self.gain(WhatIf::ArraysInRegisters);
        // That what-if removes the spills too.
        if gain.speedup < WORTH_NAMING * self.speedup(WhatIf::NoSpills) {
            return None;
        }
        let evidence =
            format!("Threads load and store their own data in {}", self.local_traffic()?);
        let advice = "Index a thread's arrays only with constants, so that they stay in registers, \
            or shrink them, or use shared memory.";
        Some(
            Finding::new("arrays in local memory", &evidence, gain, advice)
                .of_warps(self.same_queue()),
        )
    }

    fn divergence(&self) -> Option<Finding> {
        let (counters, warp_size) = (&self.kernel.stats.counters, self.kernel.config.warp_size);
        let idle = self
            .accesses
            .total(|_, it| (it.issues * u64::from(warp_size)).saturating_sub(it.active_lanes))?;
        let lanes = ratio(counters.thread_instructions, counters.warp_instructions);
        let splits = self.accesses.total(|_, it| it.divergences).map_or(String::new(), |splits| {
            let share = percent(ratio(counters.divergent_branches, counters.branches));
            format!(" {share} of the branches split their warp, most at {}.", splits.place)
        });
        let evidence = format!(
            "Only {lanes:.1} of {warp_size} lanes are active in the average instruction, and most \
             idle at {}.{splits}",
            idle.place
        );
        let advice = "Give a warp's threads the same path and trip count, by sorting or regrouping the work.";
        Some(Finding::new("branch divergence", &evidence, self.gain(WhatIf::NoDivergence), advice))
    }

    fn global_atomics(&self) -> Option<Finding> {
        let Total { amount, place, .. } = self.accesses.global_updates()?;
        let evidence = format!(
            "They make {}, most at {place}, and L2 applies those to one address one at a time.",
            counted(amount, "update")
        );
        let advice = "Combine values within each warp and block, by shuffles or in shared memory, \
            before one atomic; or spread the updates over more addresses.";
        let finding =
            Finding::new("global atomics", &evidence, self.gain(WhatIf::FreeGlobalAtomics), advice);
        Some(finding.of_warps(", and more would only wait for the same atomics."))
    }

    fn shared_atomics(&self) -> Option<Finding> {
        let Total { place, .. } = self.accesses.total(|inst, it| {
            (it.issues + it.bank_conflicts) * u64::from(is_shared_atomic(&inst.op, it))
        })?;
        let evidence = format!(
            "Lanes that update one word or one bank take turns, and the atomics at {place} have the most."
        );
        let advice = "Combine the lanes' values with shuffles first, or spread them over more words. \
            An atomic on a float or on 64 bits is a loop, so prefer 32-bit integers.";
        let gain = self.gain(WhatIf::FreeSharedAtomics);
        Some(
            Finding::new("shared-memory atomics", &evidence, gain, advice)
                .of_warps(self.same_queue()),
        )
    }
}
