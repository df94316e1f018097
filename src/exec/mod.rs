//! What an instruction does to lanes, paths, barriers and memory. Nothing here knows of time.

mod lanes;
mod printf;
mod registers;
