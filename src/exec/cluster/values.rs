//! A cluster's values, where they have one owner and nothing takes time.

use std::collections::VecDeque;

use crate::exec::{BlockState, Code, Message, Outcome, Outgoing, WarpValues};

/// By default, a block that has exited.
#[derive(Clone, Default)]
pub struct BlockValues {
    pub state: BlockState,
    pub warps: Vec<WarpValues>,
}

impl BlockValues {
    /// Passes on what its barriers have let go.
    fn release(&mut self, code: &Code) -> Outcome {
        for release in self.state.released.drain(..) {
            self.warps[release.warp as usize].state().leave_barrier(code, release)?;
        }
        Ok(())
    }
}

/// Its blocks, by rank. A launch without clusters has one in each.
#[derive(Clone)]
pub struct ClusterValues(pub Vec<BlockValues>);

impl ClusterValues {
    pub fn is_finished(&self) -> bool {
        self.0.iter().all(|block| block.state.is_finished())
    }

    /// Carries out all that follows from an instruction of the block with this rank.
    #[inline]
    pub fn pass_on(&mut self, rank: usize, code: &Code) -> Outcome {
        let block = &mut self.0[rank];
        block.release(code)?;
        if block.state.outbox.is_empty() {
            return Ok(());
        }
        let messages = block.state.outbox.drain(..).flat_map(Outgoing::into_messages).collect();
        self.deliver(messages, code)
    }

    /// Delivers `messages`, and their answers.
    pub fn deliver(&mut self, mut messages: VecDeque<Message>, code: &Code) -> Outcome {
        while let Some(message) = messages.pop_front() {
            let block = &mut self.0[message.to as usize];
            let warp = message.warp as usize;
            if let Some(answer) = block.state.receive(code, message)? {
                answer.land(&mut block.warps[warp].state(), code);
            }
            block.release(code)?;
            messages.extend(block.state.outbox.drain(..).flat_map(Outgoing::into_messages));
        }
        Ok(())
    }
}
