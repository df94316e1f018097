//! Contexts. They share the one device. Each takes its allocations with it, and the last resets it.

use std::collections::HashMap;

use super::{FIRST_HANDLE, Owner, Process};
use crate::cuda::error::{Answer, Error};

/// The handle of the device's primary context.
pub const PRIMARY: u64 = FIRST_HANDLE;

#[derive(Default)]
pub struct Contexts {
    /// How many users each has that is alive.
    users: HashMap<u64, u32>,
    is_held_by_runtime: bool,
}

impl Contexts {
    pub fn is_alive(&self, context: u64) -> bool {
        self.users.contains_key(&context)
    }

    /// The primary context keeps its handle when it has no users, and Numba goes on with it.
    pub fn is_known(&self, context: u64) -> bool {
        context == PRIMARY || self.is_alive(context)
    }

    pub fn retain(&mut self, context: u64) {
        *self.users.entry(context).or_default() += 1;
    }
}

impl Process {
    pub fn current_context(&mut self) -> Answer<u64> {
        let current = self.thread().contexts.last().copied();
        current.filter(|&own| self.contexts.is_known(own)).ok_or(Error::InvalidContext)
    }

    /// The runtime takes the primary context where a thread has none.
    pub fn ensure_context(&mut self) {
        if self.current_context().is_ok_and(|current| current != PRIMARY) {
            return;
        }
        if !std::mem::replace(&mut self.contexts.is_held_by_runtime, true) {
            self.contexts.retain(PRIMARY);
        }
        let stack = &mut self.thread().contexts;
        stack.pop();
        stack.push(PRIMARY);
    }

    pub fn release_context(&mut self, context: u64) -> Answer {
        let users = self.contexts.users.get_mut(&context).ok_or(Error::InvalidContext)?;
        *users -= 1;
        if *users != 0 {
            return Ok(());
        }
        self.contexts.users.remove(&context);
        if context == PRIMARY {
            self.contexts.is_held_by_runtime = false;
        } else {
            self.thread().contexts.pop_if(|current| *current == context);
        }
        if self.contexts.users.is_empty() {
            return self.reset();
        }
        self.free_where(|own| own.owner == Owner::Program && own.context == Some(context))
    }
}
