//! The contents of buffers: element types, filling, checking and .npy files.
//! Every buffer is a slice of little-endian bytes, a whole number of elements long.

mod check;
mod element;
mod fill;
mod npy;

pub use check::{Expected, Tolerance, check};
pub use element::Element;
pub use fill::{fill, fill_list};
pub use npy::Npy;
