//! What can be proved of a function: its control flow, loops, live registers and uniform values.
//!
//! Blocks are named by their index in the function, so an analysis is stale once blocks move.

mod cfg;
mod conduct;
mod dominators;
mod layout;
mod liveness;
mod loops;
mod side_exits;
#[cfg(test)]
mod tests;
mod uniformity;

pub use cfg::Cfg;
pub use conduct::Conduct;
pub use dominators::Dominators;
pub use layout::lay_out_forward;
pub use liveness::Liveness;
pub use loops::Loops;
pub use uniformity::{Uniformity, uniformity};
