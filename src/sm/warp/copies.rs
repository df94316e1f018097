//! A warp's asynchronous copies, in the groups that it commits them in.

use std::collections::VecDeque;

use crate::engine::Cycle;

/// The copies between two commits.
#[derive(Clone, Copy, Debug, Default)]
struct Group {
    in_flight: u32,
    ready: Cycle,
}

#[derive(Debug, Default)]
pub struct Copies {
    /// Oldest first, ending with the group that is not yet committed.
    groups: VecDeque<Group>,
    /// How many groups have left `groups`.
    retired: u32,
    /// The warp is held until at most this many committed groups are in flight.
    pub awaited: Option<u32>,
}

impl Copies {
    /// The number of the group that is not yet committed.
    fn open(&mut self) -> u32 {
        if self.groups.is_empty() {
            self.groups.push_back(Group::default());
        }
        self.retired.wrapping_add(self.groups.len() as u32 - 1)
    }

    fn group(&mut self, number: u32) -> &mut Group {
        &mut self.groups[number.wrapping_sub(self.retired) as usize]
    }

    /// Adds a copy that lands no earlier than `ready`, and gives its group's number.
    pub fn start(&mut self, ready: Cycle, awaits_replies: bool) -> u32 {
        let number = self.open();
        let group = self.group(number);
        group.in_flight += u32::from(awaits_replies);
        group.ready = group.ready.max(ready);
        number
    }

    /// A copy that awaited replies has had them.
    pub fn land(&mut self, number: u32, ready: Cycle) {
        let group = self.group(number);
        group.in_flight -= 1;
        group.ready = group.ready.max(ready);
    }

    pub fn commit(&mut self, now: Cycle) {
        self.open();
        while self.groups.len() > 1 && self.groups[0].in_flight == 0 && self.groups[0].ready <= now
        {
            self.groups.pop_front();
            self.retired = self.retired.wrapping_add(1);
        }
        self.groups.push_back(Group::default());
    }

    /// When the awaited groups have landed; `None` while that is not known.
    pub fn landed(&self) -> Option<Cycle> {
        let Some(allowed) = self.awaited else { return Some(0) };
        let due = self.groups.len().saturating_sub(allowed as usize + 1);
        let landed =
            |last: Cycle, group: &Group| (group.in_flight == 0).then_some(last.max(group.ready));
        self.groups.iter().take(due).try_fold(0, landed)
    }
}
