//! The description of a GPU: keys, presets, overrides and occupancy.

mod changes;
mod compatibility;
mod file;
mod keys;
mod occupancy;
mod plugin_key;
mod presets;
mod scale;
mod setting;
mod shape;
mod table;

pub use compatibility::Portability;
pub use keys::GpuConfig;
pub use occupancy::{BlockNeeds, Limiter, Occupancy};
pub use plugin_key::{Declaration, GpuKey};
pub use presets::PRESETS;
pub use scale::SCALE;
pub use setting::{Domain, Key, Setting};
pub use table::KeyTable;
