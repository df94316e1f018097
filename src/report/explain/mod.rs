//! Why a kernel is slow: in the terminal, on a page, by line and as a trace.

mod accesses;
mod copies;
mod costliest;
mod gauges;
mod inlined;
mod lines;
mod lines_table;
mod listing;
mod measures;
mod notes;
mod occupancy;
mod page;
mod products;
mod profile;
mod roofline;
mod side_by_side;
mod summary;
mod terminal;
mod timeline;
mod trace;
mod verdict;
mod what_if;
mod words;

pub use lines_table::lines_table;
pub use page::{PAGE_EVENTS, page};
pub use profile::{KernelProfile, Profile};
pub use side_by_side::SideBySide;
pub use summary::Summary;
pub use trace::write_trace;
pub use what_if::{Speedups, WhatIf};
