//! `[buffers.NAME]`.

use super::definition::check_name;
use super::keys::{BUFFER, Section};
use super::node::{Formula, Kind, Node, Text};
use crate::data::Element;
use crate::diagnostic::Diagnostic;

#[derive(Debug)]
pub struct Buffer {
    pub name: Text,
    pub element: Option<Element>,
    pub len: Option<Formula>,
    pub init: Option<Contents>,
    pub expect: Option<Contents>,
    pub rtol: Option<Formula>,
    pub atol: Option<Formula>,
    pub save: Option<Text>,
    pub symbol: Option<Text>,
    /// Empty for every file that has the symbol.
    pub symbol_files: Vec<Text>,
    /// `address` and `physical`.
    pub mapping: Option<[Formula; 2]>,
    /// Whether an `allocate` step names it, so that it does not exist at the start.
    pub is_late: bool,
    /// Whether an `allocate` or a `free` step does.
    pub is_transient: bool,
}

/// What a buffer is filled with, or checked against.
#[derive(Debug)]
pub enum Contents {
    Formula(Formula),
    List(Vec<Formula>),
    File(Text),
}

impl Contents {
    pub fn read(node: &Node) -> Result<Self, Diagnostic> {
        Ok(match &node.kind {
            Kind::List(_) => Self::List(node.formulas()?),
            _ => Self::Formula(node.formula()?),
        })
    }

    /// Reads whichever of two keys a table has.
    pub(super) fn read_either(
        table: &Node,
        section: &Section,
        values: &str,
        file: &str,
    ) -> Result<Option<Self>, Diagnostic> {
        match (table.get(values), table.get(file)) {
            (Some(node), Some(_)) => Err(node
                .place
                .error(format!("{} takes `{values}` or `{file}`, not both", section.noun))),
            (Some(node), None) => Self::read(node).map(Some),
            (None, Some(node)) => Ok(Some(Self::File(node.text()?))),
            (None, None) => Ok(None),
        }
    }

    pub fn formulas(&self) -> &[Formula] {
        match self {
            Self::Formula(formula) => std::slice::from_ref(formula),
            Self::List(values) => values,
            Self::File(_) => &[],
        }
    }

    pub fn file(&self) -> Option<&Text> {
        match self {
            Self::File(file) => Some(file),
            _ => None,
        }
    }
}

impl Buffer {
    pub fn read(name: &Text, node: &Node) -> Result<Self, Diagnostic> {
        check_name(name)?;
        node.check_keys(&BUFFER)?;
        let buffer = Self {
            name: name.clone(),
            element: node.optional("type", read_element)?,
            len: node.optional("len", Node::formula)?,
            init: Contents::read_either(node, &BUFFER, "init", "file")?,
            expect: Contents::read_either(node, &BUFFER, "expect", "expect_file")?,
            rtol: node.optional("rtol", Node::formula)?,
            atol: node.optional("atol", Node::formula)?,
            save: node.optional("save", Node::text)?,
            symbol: node.optional("symbol", Node::text)?,
            symbol_files: node.optional("symbol_file", Node::texts)?.unwrap_or_default(),
            mapping: read_mapping(node)?,
            is_late: false,
            is_transient: false,
        };
        if node.get("symbol_file").is_some() {
            node.required("symbol", &BUFFER)?;
        }
        if node.get("file").is_none() {
            node.required("type", &BUFFER)?;
            if buffer.symbol.is_none() && !matches!(buffer.init, Some(Contents::List(_))) {
                node.required("len", &BUFFER)?;
            }
        }
        Ok(buffer)
    }

    /// The `.npy` files that it reads.
    pub fn files(&self) -> impl Iterator<Item = &Text> {
        self.init.iter().chain(&self.expect).filter_map(Contents::file)
    }
}

fn read_mapping(buffer: &Node) -> Result<Option<[Formula; 2]>, Diagnostic> {
    match (buffer.get("address"), buffer.get("physical")) {
        (Some(address), Some(physical)) => Ok(Some([address.formula()?, physical.formula()?])),
        (Some(alone), None) | (None, Some(alone)) => {
            let error = alone.place.error("`address` and `physical` go together");
            Err(error.help("give both, or neither"))
        }
        (None, None) => Ok(None),
    }
}

fn read_element(node: &Node) -> Result<Element, Diagnostic> {
    Element::named(&node.text()?.text).map_err(|error| node.place.locate(error))
}
