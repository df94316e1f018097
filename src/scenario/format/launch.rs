//! A `[[step]]` that launches a kernel.

use super::keys::{PTXAS, STEP};
use super::node::{Formula, Kind, Node, Place, Text};
use crate::data::Element;
use crate::diagnostic::Diagnostic;
use crate::expr::Scope;

#[derive(Debug)]
pub struct LaunchStep {
    /// Its position among all the launch steps of the workload.
    pub index: usize,
    /// At least one.
    pub files: Vec<Text>,
    pub kernel: Option<Text>,
    pub grid: Vec<Formula>,
    pub block: Vec<Formula>,
    pub cluster: Option<Vec<Formula>>,
    pub cooperative: bool,
    pub args: Vec<Argument>,
    /// The place of `args`, or of the step if it has none.
    pub args_place: Place,
    pub shared_bytes: Option<Formula>,
    pub registers: Option<Formula>,
    pub ptxas: Option<Report>,
    pub functional: bool,
    pub max_blocks_per_sm: Option<Formula>,
    pub defines: Vec<(String, Formula)>,
    pub flags: Vec<Text>,
}

/// What ptxas said of a kernel.
#[derive(Debug)]
pub struct Report {
    pub registers: Formula,
    pub spill_bytes: Option<Formula>,
    pub frame_bytes: Option<Formula>,
}

#[derive(Debug)]
pub enum Argument {
    /// It takes the type of the PTX parameter; in a struct, it is a pointer.
    Untyped(Formula),
    /// `{ f32 = 1.5 }`, or an array: `{ f32 = [1, 2] }`.
    Typed(Element, Vec<Formula>, Place),
    /// A list of fields.
    Struct(Vec<Argument>, Place),
}

impl LaunchStep {
    pub(super) fn read(node: &Node, index: usize) -> Result<Self, Diagnostic> {
        let args = node.get("args");
        let defines = node.entries_of("defines")?.iter();
        Ok(Self {
            index,
            files: read_files(node.required("file", &STEP)?)?,
            kernel: node.optional("kernel", Node::text)?,
            grid: read_dimensions(node.required("grid", &STEP)?)?,
            block: read_dimensions(node.required("block", &STEP)?)?,
            cluster: node.optional("cluster", read_dimensions)?,
            cooperative: node.is_on("cooperative")?,
            args: read_arguments(args.map_or(&[], Node::items))?,
            args_place: args.unwrap_or(node).place.clone(),
            shared_bytes: node.optional("shared_bytes", Node::formula)?,
            registers: node.optional("registers", Node::formula)?,
            ptxas: node.optional("ptxas", Report::read)?,
            functional: node.is_on("functional")?,
            max_blocks_per_sm: node.optional("max_blocks_per_sm", Node::formula)?,
            defines: defines
                .map(|(name, value)| {
                    Ok((name.text.clone(), number_or_flag(value).map_err(hint_at_inner_quotes)?))
                })
                .collect::<Result<_, Diagnostic>>()?,
            flags: node.optional("flags", read_flags)?.unwrap_or_default(),
        })
    }

    /// The whole numbers that are evaluated anew at each launch.
    pub fn counts(&self) -> impl Iterator<Item = &Formula> {
        let limits = self.shared_bytes.iter().chain(&self.max_blocks_per_sm);
        self.grid.iter().chain(&self.block).chain(self.cluster.iter().flatten()).chain(limits)
    }

    /// The threads of the whole grid, if `scope` has all that they depend on.
    pub fn threads(&self, scope: &dyn Scope) -> Option<u64> {
        let mut extents = self.grid.iter().chain(&self.block);
        extents.try_fold(1u64, |product, extent| product.checked_mul(extent.count(scope).ok()?))
    }

    /// Those and the arguments.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.counts().chain(self.args.iter().flat_map(Argument::formulas))
    }
}

impl Report {
    fn read(node: &Node) -> Result<Self, Diagnostic> {
        node.check_keys(&PTXAS)?;
        Ok(Self {
            registers: node.required("registers", &PTXAS)?.formula()?,
            spill_bytes: node.optional("spill_bytes", Node::formula)?,
            frame_bytes: node.optional("frame_bytes", Node::formula)?,
        })
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        [&self.registers].into_iter().chain(&self.spill_bytes).chain(&self.frame_bytes)
    }
}

fn read_files(node: &Node) -> Result<Vec<Text>, Diagnostic> {
    if node.items().is_empty() {
        return Err(node.place.error("expected at least one file"));
    }
    node.texts()
}

fn read_dimensions(node: &Node) -> Result<Vec<Formula>, Diagnostic> {
    if !(1..=3).contains(&node.items().len()) {
        return Err(node.place.error("expected one value, [x, y] or [x, y, z]"));
    }
    node.formulas()
}

/// A list of options, or one string that is split as a shell would split it.
fn read_flags(node: &Node) -> Result<Vec<Text>, Diagnostic> {
    let Kind::Text(line) = &node.kind else { return node.texts() };
    let words = shlex::split(line).ok_or_else(|| node.place.error("a quote is not closed"))?;
    Ok(words.into_iter().map(|text| Text { text, place: node.place.clone() }).collect())
}

/// For an error in a value of `defines`, which is likely C text that was read as an expression.
pub fn hint_at_inner_quotes(error: Diagnostic) -> Diagnostic {
    error.more_help(
        "a macro's value is an expression, so text goes in inner quotes: T = \"'float'\"",
    )
}

fn number_or_flag(node: &Node) -> Result<Formula, Diagnostic> {
    let Kind::Flag(flag) = node.kind else { return node.formula() };
    let kind = Kind::Number(crate::expr::Value::Int(flag.into()));
    Node { kind, place: node.place.clone() }.formula()
}

fn read_arguments(nodes: &[Node]) -> Result<Vec<Argument>, Diagnostic> {
    nodes.iter().map(Argument::read).collect()
}

impl Argument {
    fn read(node: &Node) -> Result<Self, Diagnostic> {
        let place = node.place.clone();
        match &node.kind {
            Kind::List(fields) => Ok(Self::Struct(read_arguments(fields)?, place)),
            Kind::Table(entries) => {
                let [(name, values)] = &entries[..] else {
                    let error = place.error("a typed value has one key, its type");
                    return Err(error.help("a struct is a list: [{ u32 = \"n\" }, { f32 = 2 }]"));
                };
                let element =
                    Element::named(&name.text).map_err(|error| name.place.locate(error))?;
                let values = values.items().iter().map(number_or_flag);
                Ok(Self::Typed(element, values.collect::<Result<_, _>>()?, place))
            }
            _ => number_or_flag(node).map(Self::Untyped),
        }
    }

    pub fn place(&self) -> &Place {
        match self {
            Self::Untyped(formula) => &formula.place,
            Self::Typed(_, _, place) | Self::Struct(_, place) => place,
        }
    }

    pub fn formulas(&self) -> Vec<&Formula> {
        match self {
            Self::Untyped(formula) => vec![formula],
            Self::Typed(_, values, _) => values.iter().collect(),
            Self::Struct(fields, _) => fields.iter().flat_map(Self::formulas).collect(),
        }
    }
}
