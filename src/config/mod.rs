//! The description of a GPU: keys, presets, overrides and occupancy.

mod file;
mod keys;
mod occupancy;
mod presets;
mod setting;
mod shape;

pub use keys::GpuConfig;
pub use occupancy::{BlockNeeds, Limiter, Occupancy};
pub use presets::PRESETS;
pub use setting::{Domain, Key, Setting};
