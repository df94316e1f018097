//! Every key of a scenario. The reader, the JSON Schema and the reference tables all come from here.

/// The version of the format that this build reads.
pub const FORMAT: u32 = 1;

pub const ELEMENTS: &[&str] =
    &["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "f32", "f64"];
pub const VIEWED_TYPES: &[&str] =
    &["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "tf32", "f32", "f64"];
const TEXEL_TYPES: &[&str] = &["u8", "i8", "u16", "i16", "u32", "i32", "f16", "f32"];
pub const FILLS: &[&str] = &["zero", "nan"];
pub const FILTERS: &[&str] = &["point", "linear"];
pub const ADDRESS_MODES: &[&str] = &["clamp", "wrap", "mirror", "border"];
pub const READ_MODES: &[&str] = &["element", "normalized_float"];
pub const PLOT_KINDS: &[&str] = &["line", "bar", "stack", "heatmap", "scatter", "tornado"];
pub const MEANS: &[&str] = &["mean", "gmean", "hmean", "min", "max"];
pub const GOALS: &[&str] = &["min", "max"];

/// A kind of table, and its keys.
#[derive(Debug)]
pub struct Section {
    pub id: &'static str,
    /// What a message calls such a table.
    pub noun: &'static str,
    pub fields: &'static [Field],
}

#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub meaning: &'static str,
}

/// The values that a key takes.
#[derive(Debug)]
pub enum Shape {
    Text,
    Flag,
    /// A number, or an expression in quotes.
    Formula,
    Choice(&'static [&'static str]),
    /// A table of the section with this id.
    Table(&'static str),
    /// A table whose keys are the user's.
    Map(&'static Shape),
    List(&'static Shape),
    Either(&'static [Shape]),
    /// Any table or list; the reader checks what is inside.
    Nested,
}

use Shape::{Choice, Either, Flag, Formula, List, Map, Nested, Table, Text};

pub const TEXTS: Shape = Either(&[Text, List(&Text)]);
const FORMULAS: Shape = Either(&[Formula, List(&Formula)]);
const SETTING: Shape = Either(&[Formula, Flag, Nested]);

const fn key(name: &'static str, shape: Shape, meaning: &'static str) -> Field {
    Field { name, shape, meaning }
}

pub const SECTIONS: [&Section; 13] = [
    &SCENARIO,
    &BUFFER,
    &TENSOR_MAP,
    &TEXTURE,
    &STEP,
    &PTXAS,
    &RANGE,
    &METRIC,
    &STUDY,
    &BEST,
    &PLOT,
    &LOG,
    &LIMITS,
];

#[rustfmt::skip]
pub const SCENARIO: Section = Section { id: "scenario", noun: "a scenario", fields: &[
    key("format", Formula, "The version of this format: 1."),
    key("title", Text, "The heading of the table and of the plots."),
    key("gpu", Text, "A preset such as `a100`, or the path of a GPU file."),
    key("seed", Formula, "Seeds random data and random policies. Default 1."),
    key("max_cycles", Formula, "A launch that runs for more cycles is a `timeout`."),
    key("set", Map(&SETTING), "Overrides of GPU keys: `\"gpu.sms\" = 4`."),
    key("params", Map(&Formula), "Named numbers and expressions, in any order."),
    key("strings", Map(&Text), "Named text, put in for `{name}` in file and kernel names."),
    key("buffers", Map(&Table("buffer")), "Device memory, a table for each buffer."),
    key("tensor_maps", Map(&Table("tensor_map")), "What tiled bulk copies (TMA) see of a buffer, a table for each map."),
    key("textures", Map(&Table("texture")), "Texture objects, a table for each."),
    key("step", List(&Table("step")), "What runs, in order."),
    key("sweep", Map(&Either(&[List(&SETTING), Table("range"), SETTING])), "The axes. Every combination is a point; the first axis changes slowest."),
    key("metrics", Map(&Either(&[Formula, Table("metric")])), "More columns, from params, built-in metrics and each other."),
    key("study", Table("study"), "Which points run, and how they are compared, summed up and checked."),
    key("plot", List(&Table("plot")), "Pictures of the results."),
]};

#[rustfmt::skip]
pub const BUFFER: Section = Section { id: "buffer", noun: "a buffer", fields: &[
    key("type", Choice(ELEMENTS), "The type of the elements."),
    key("len", Formula, "The number of elements."),
    key("init", FORMULAS, "An expression of the index `i`, or a list, rounded to the type. Default 0."),
    key("file", Text, "A `.npy` file that gives the contents, the length and, unless `type` does, the type."),
    key("expect", FORMULAS, "What the buffer must hold after the last step, written as `init` is."),
    key("expect_file", Text, "A `.npy` file of what it must hold."),
    key("rtol", Formula, "The error allowed, as a share of the expected value."),
    key("atol", Formula, "The error allowed on top of `rtol`. With neither, the values must be equal."),
    key("save", Text, "A `.npy` file to write after the last step."),
    key("symbol", Text, "The `__device__` or `__constant__` variable that this buffer is."),
    key("symbol_file", TEXTS, "The `file` of the steps whose variable it is. Default: every file that has the `symbol`."),
    key("address", Formula, "Where kernels see it. It goes with `physical`. Default: far from every other buffer."),
    key("physical", Formula, "Where the caches and DRAM see it. Default: after the buffer before it."),
]};

#[rustfmt::skip]
pub const TENSOR_MAP: Section = Section { id: "tensor_map", noun: "a tensor map", fields: &[
    key("buffer", Text, "The buffer that holds the tensor."),
    key("shape", FORMULAS, "Elements along each of up to five dimensions, innermost first."),
    key("box", FORMULAS, "The elements that one copy spans along each dimension."),
    key("strides", FORMULAS, "In bytes, from the second dimension on. Default: dense."),
    key("element_strides", FORMULAS, "Along each dimension, a copy takes one element in this many. Default 1."),
    key("swizzle", Formula, "The bytes of shared memory within which 16-byte chunks change places: 32, 64 or 128. Default 0, for none."),
    key("fill", Choice(FILLS), "What a load gives beyond the tensor. Default `zero`."),
    key("type", Choice(VIEWED_TYPES), "What the buffer's bytes are read as. Default: its own type."),
    key("stored_in", Text, "A buffer or `symbol` whose first 128 bytes get the map, for a kernel that reads it from memory."),
]};

#[rustfmt::skip]
pub const TEXTURE: Section = Section { id: "texture", noun: "a texture", fields: &[
    key("buffer", Text, "The buffer that holds the texels, row by row."),
    key("shape", FORMULAS, "Texels along each of up to three dimensions, innermost first."),
    key("offset", Formula, "The bytes of the buffer before the first texel. Default 0."),
    key("pitch", Formula, "The bytes from one row to the next. Default: dense."),
    key("channels", Formula, "Elements in a texel: 1, 2 or 4. Default 1."),
    key("filter", Choice(FILTERS), "Whether a fetch takes one texel or blends its neighbours. Default `point`."),
    key("address", Either(&[Choice(ADDRESS_MODES), List(&Choice(ADDRESS_MODES))]), "What lies beyond the edges: `clamp`, `wrap`, `mirror` or `border`. A list has a mode for each axis. Default `clamp`."),
    key("normalized", Flag, "Coordinates go from 0 to 1, as `wrap` and `mirror` need. Default false."),
    key("read", Choice(READ_MODES), "`normalized_float` reads 8- and 16-bit integers as floats from 0, or -1, to 1. Default `element`."),
    key("type", Choice(TEXEL_TYPES), "What the buffer's bytes are read as. Default: its own type."),
    key("handle", Formula, "The handle that it must start with, for data that holds the number. Handles count from 1 in the order written, and equal textures share one."),
]};

#[rustfmt::skip]
pub const STEP: Section = Section { id: "step", noun: "a step", fields: &[
    key("file", TEXTS, "Launches a kernel of this `.ptx`, `.ptx.j2` or `.cu` file. The files of a list are linked."),
    key("kernel", Text, "The kernel's name, mangled or not. A file's only kernel needs none."),
    key("grid", FORMULAS, "Blocks: one value, `[x, y]` or `[x, y, z]`."),
    key("block", FORMULAS, "Threads in a block: one value, `[x, y]` or `[x, y, z]`."),
    key("cluster", FORMULAS, "Blocks in a cluster, written as `grid` is, which still counts blocks. Default: the kernel's `.reqnctapercluster`, or 1."),
    key("cooperative", Flag, "All blocks are resident at once, as `grid.sync()` needs."),
    key("args", List(&SETTING), "A value for each parameter. A buffer's name is its address."),
    key("shared_bytes", Formula, "Dynamic shared memory for each block. Default 0."),
    key("registers", Formula, "Registers for each thread. Default: from ptxas for a `.cu` file, otherwise estimated."),
    key("ptxas", Table("ptxas"), "What `ptxas -v` reported of the kernel. Default: its report for a `.cu` file, otherwise estimated."),
    key("max_blocks_per_sm", Formula, "A cap on resident blocks. L1 keeps its size."),
    key("functional", Flag, "Runs the launch for its values alone. It leaves the caches as they are, and counts as a `warmup`."),
    key("defines", Map(&Either(&[Formula, Flag])), "Macros for a `.cu` file: `{ TILE = \"tile\" }`."),
    key("flags", TEXTS, "More nvcc options for a `.cu` file."),
    key("to_device", TEXTS, "Adds the time to copy these buffers from the host."),
    key("to_host", TEXTS, "Adds the time to copy these buffers to the host."),
    key("fill", Text, "Sets this buffer to `value`. It takes no time and leaves the caches alone."),
    key("value", FORMULAS, "What `fill` writes, written as `init` is."),
    key("value_file", Text, "A `.npy` file that `fill` writes, in place of `value`."),
    key("offset", Formula, "The byte at which `fill` starts, and `i` is 0. With it, a list or a file may be shorter than the buffer."),
    key("len", Formula, "How many elements `fill` writes. Default: up to the end."),
    key("allocate", TEXTS, "Makes these buffers, with their initial contents. They do not exist before."),
    key("free", TEXTS, "Ends these buffers. A kernel that then touches one faults."),
    key("swap", List(&Text), "Exchanges the names of two buffers of one type and length."),
    key("flush", Choice(&["l2"]), "Empties the L2 cache."),
    key("body", List(&Table("step")), "Runs these steps `repeat` times."),
    key("until", Formula, "Ends a loop; tested after each pass. Reaching `repeat` first is a `timeout`."),
    key("repeat", Formula, "How many times the step runs; 0 skips it. Default 1."),
    key("warmup", Flag, "Simulates the step, but leaves it out of the totals."),
]};

#[rustfmt::skip]
pub const PTXAS: Section = Section { id: "ptxas", noun: "`ptxas`", fields: &[
    key("registers", Formula, "Registers for each thread. The step's own `registers` wins."),
    key("spill_bytes", Formula, "The bytes of spill stores and spill loads together. Default 0."),
    key("frame_bytes", Formula, "The bytes of the stack frame. Default 0."),
]};

#[rustfmt::skip]
pub const RANGE: Section = Section { id: "range", noun: "a range", fields: &[
    key("from", Formula, "The first value."),
    key("to", Formula, "The last value, included if the range lands on it."),
    key("step", Formula, "What is added each time. Default 1."),
    key("times", Formula, "What each value is multiplied by, in place of `step`."),
]};

#[rustfmt::skip]
pub const METRIC: Section = Section { id: "metric", noun: "a metric", fields: &[
    key("value", Formula, "The expression."),
    key("baseline", Map(&SETTING), "A baseline for this metric alone, in place of `study.baseline`."),
]};

#[rustfmt::skip]
pub const STUDY: Section = Section { id: "study", noun: "[study]", fields: &[
    key("where", Formula, "Keeps only the points at which this holds."),
    key("sample", Formula, "Runs this many points of the product, spread evenly over every axis, by the seed."),
    key("sensitivity", Map(&Either(&[List(&SETTING), SETTING])), "Params and GPU keys, and the values that each is moved to alone."),
    key("baseline", Map(&SETTING), "The axis values at which `baseline(METRIC)` is taken; all other axes match the point's."),
    key("summary", Map(&Either(&[Choice(MEANS), Table("best"), Nested])), "The axes that `summary.csv` sums up: by the `mean`, `gmean`, `hmean`, `min` or `max` of each column, or by the best row."),
    key("pareto", Map(&Either(&[Choice(GOALS), Nested])), "Columns, each with `min` or `max`. Adds the column `pareto`: 1 where no other point is as good in all and better in one."),
    key("assert", TEXTS, "Expressions that must hold at each point, or the point is a `mismatch`."),
]};

#[rustfmt::skip]
pub const BEST: Section = Section { id: "best", noun: "a best row", fields: &[
    key("min", Text, "The best row has the least of this column."),
    key("max", Text, "The best row has the most of this column."),
]};

#[rustfmt::skip]
pub const PLOT: Section = Section { id: "plot", noun: "a plot", fields: &[
    key("kind", Choice(PLOT_KINDS), "How the values are drawn. Default `line`."),
    key("x", Text, "The axis, param or metric along the bottom. A tornado has none."),
    key("y", TEXTS, "The metrics to draw; `stall_*` stands for all that start so. A heat map's colour."),
    key("series", TEXTS, "A line or bar for each value of these axes. A heat map's rows."),
    key("facet", TEXTS, "A panel for each value of these axes."),
    key("log", Either(&[Text, List(&Text), Flag, Table("log")]), "The scales that are logarithmic: `\"x\"`, `\"y\"` or `\"xy\"`."),
    key("where", Formula, "Draws only the points at which this holds."),
    key("error", TEXTS, "A metric for each `y` with the half-width of its error bars. Default: the 95% interval over seeds."),
    key("title", Text, "Default: the scenario's title."),
    key("labels", Map(&Text), "Text to show for `x`, `y` or a column: `{ y = \"Speed-up\" }`."),
    key("names", TEXTS, "The columns that name a scatter plot's points. Default: the axes that tell them apart."),
    key("limits", Table("limits"), "The ends of the scales: `{ x = [1, 64], y = [0, inf] }`. An infinite end follows the data."),
    key("reference", Either(&[Formula, List(&Formula), Map(&Formula)]), "A dashed line at each of these values of `y`: `1`, or with its text, `{ peak = 900 }`."),
    key("size", List(&Formula), "The whole picture's width and height in millimetres, from 20 to 500. Default: what the data need."),
    key("font_size", Formula, "In points, from 4 to 24. Lines and markers follow it. Default 9."),
    key("patterns", Flag, "Hatches the bars and dashes the lines, so that they differ in greyscale."),
    key("pdf", Flag, "Also writes a PDF."),
    key("name", Text, "The name of its files. Default `Y_by_X`."),
]};

#[rustfmt::skip]
pub const LOG: Section = Section { id: "log", noun: "`log`", fields: &[
    key("x", Flag, "Whether the x scale is logarithmic."),
    key("y", Flag, "Whether the y scale is logarithmic."),
]};

#[rustfmt::skip]
pub const LIMITS: Section = Section { id: "limits", noun: "`limits`", fields: &[
    key("x", List(&Formula), "The least and the most of the x scale."),
    key("y", List(&Formula), "The least and the most of the y scale."),
]};
