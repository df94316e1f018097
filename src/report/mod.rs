//! What a study hands back: CSV files, tables, plots and the page that explains a kernel.
//! A cell is an [`expr::Value`](crate::expr::Value); `Missing` is written as an empty cell.

mod compare;
mod csv_file;
mod explain;
mod number;
mod plot;
mod replace;
mod table;

pub use compare::{Comparison, Constant, Errors, Pairing};
pub use csv_file::{CsvReader, CsvWriter, column_name};
pub use explain::{
    KernelProfile, PAGE_EVENTS, Profile, SideBySide, Speedups, Summary, WhatIf, lines_table, page,
    write_trace,
};
pub use number::{duration, grouped};
pub use plot::{
    Limits, Picture, PlotKind, PlotSpec, Print, Reference, UNMOVED, file_stem, plot, split_move,
};
pub use replace::replace_file;
pub use table::Table;
