//! Whole CUDA programs: stand-ins for the runtime and the driver library, over a simulated device.
//!
//! The [`shim`] that a program loads sends each call over the [`wire`]. The [`server`] gives each
//! process a thread and a [`process::Process`], on which the [`calls`] act.

mod binary;
mod calls;
mod capture;
mod error;
mod image;
mod ledger;
mod process;
mod program;
mod selection;
mod server;
mod session;
mod shim;
mod supervisor;
mod wire;

pub use program::{Finished, Program};
pub use selection::Selection;
