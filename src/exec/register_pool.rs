//! The registers that a block's warps trade with `setmaxnreg`.

use super::block::Parties;

/// Counts are for one thread of each party.
#[derive(Clone, Debug, PartialEq)]
pub struct RegisterPool {
    at_launch: u32,
    /// By party.
    held: Vec<u32>,
    spare: u32,
    /// Parties and what they want, the last to ask first.
    waiting: Vec<(u32, u32)>,
}

impl RegisterPool {
    pub fn new(parties: u32, at_launch: u32) -> Self {
        Self { at_launch, held: vec![at_launch; parties as usize], spare: 0, waiting: Vec::new() }
    }

    /// A party asks to hold `registers`. Gives the parties that now have what they asked for.
    pub fn trade(&mut self, party: u32, registers: u32) -> Parties {
        self.waiting.insert(0, (party, registers));
        let mut served = 0;
        let can_have =
            |pool: &Self, (party, wanted)| wanted <= pool.spare + pool.held[party as usize];
        while let Some(at) = self.waiting.iter().rposition(|&asking| can_have(self, asking)) {
            let (party, wanted) = self.waiting.remove(at);
            let held = &mut self.held[party as usize];
            self.spare = self.spare + *held - wanted;
            *held = wanted;
            served |= 1 << party;
        }
        served
    }

    pub fn describe(&self) -> String {
        format!(
            "registers that no warp gives up, of the {} that each thread started with (a step's \
             `registers`)",
            self.at_launch
        )
    }
}
