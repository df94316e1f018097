//! Typed instructions, their control flow, and the passes that lower PTX as ptxas does.
//!
//! A [`Module`] is decoded into a [`Routine`] (one kernel and what it calls), which is lowered,
//! handed to the divergence model's compile hook, and linked into a flat [`Program`].

pub mod address;
pub mod analysis;
mod asynchronous;
mod class;
mod decode;
mod function;
mod inst;
mod link;
mod listing;
mod lower;
mod matrix;
mod modifier;
mod module;
mod names;
mod op;
mod provenance;
#[cfg(test)]
mod samples;
mod storage;
mod texture;

pub use asynchronous::*;
pub use class::Class;
pub use function::*;
pub use inst::*;
pub use link::*;
pub use lower::{Architecture, Lowered, Target, Usage, lower, words};
pub use matrix::*;
pub use modifier::{Change, Modifier};
pub use module::*;
pub use names::{demangled, is_called, plain_name, split_parameters};
pub use op::*;
pub use provenance::{Aim, Declared, Provenance};
pub use texture::*;
