//! Removes the branches that the machine would not have: to a jump, over a jump, to the next
//! instruction, and to an exit or a trap, which take the branch's guard instead.

use super::flow::{End, Flow};
use crate::program::{Function, Guard, Inst, Op};

/// How many jumps in a row are followed. There must be a limit, for they may go in a circle.
const MOST_JUMPS: usize = 16;

pub fn tidy(function: &mut Function) {
    let mut flow = Flow::take(function);
    for index in (0..flow.nodes.len()).rev() {
        flow.nodes[index].end = match flow.nodes[index].end {
            End::Stop => End::Stop,
            End::Jump(to) => End::Jump(destination(&mut flow, to)),
            End::Fork { guard, taken, fallen, uniform } => {
                let [taken, fallen] = [taken, fallen].map(|to| destination(&mut flow, to));
                let (guard, taken, fallen) =
                    if fallen <= index { (!guard, fallen, taken) } else { (guard, taken, fallen) };
                // A loop that falls into the exit is as short as it gets.
                let loops = taken <= index;
                if taken == fallen || leave_in_place(&mut flow, index, guard, taken) {
                    End::Jump(fallen)
                } else if !loops && leave_in_place(&mut flow, index, !guard, fallen) {
                    End::Jump(taken)
                } else {
                    End::Fork { guard, taken, fallen, uniform }
                }
            }
        };
    }
    flow.restore(function);
}

/// The first node from `to` on that does anything.
fn destination(flow: &mut Flow, mut to: usize) -> usize {
    for _ in 0..MOST_JUMPS {
        let node = &flow.nodes[to];
        let (End::Jump(next), true) = (node.end, node.block.insts.is_empty()) else { break };
        flow.nodes[next].block.keep_rolled |= flow.nodes[to].block.keep_rolled;
        to = next;
    }
    to
}

/// If all that `to` does is exit or trap, does that at the end of `from` under `guard`.
fn leave_in_place(flow: &mut Flow, from: usize, guard: Guard, to: usize) -> bool {
    let [leave @ Inst { op: Op::Exit | Op::Trap, guard: None, .. }] =
        &flow.nodes[to].block.insts[..]
    else {
        return false;
    };
    // An exit is reported as the branch that it was; a trap must name its own line.
    let origin = if leave.op == Op::Exit { flow.nodes[from].origin } else { leave.origin };
    let leave = Inst { guard: Some(guard), origin, ..leave.clone() };
    flow.nodes[from].block.insts.push(leave);
    true
}
