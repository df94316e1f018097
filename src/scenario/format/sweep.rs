//! The axes of a sweep, and the numbering of their combinations.

use std::borrow::Cow;
use std::collections::HashSet;

use super::definition::{Binding, Definition, Definitions, check_name, flatten};
use super::node::{Kind, Node, Text};
use super::range::Range;
use super::sort::{Sort, Sorts, WORKLOAD};
use crate::diagnostic::Diagnostic;
use crate::expr::Value;

/// The most combinations in a sweep, before `where` leaves any out.
pub const MAX_POINTS: usize = 1_000_000;

#[derive(Debug, Default)]
pub struct Sweep {
    pub axes: Vec<Axis>,
    /// Names that only the sweep sets. Something must use them, or they are misspelt.
    pub introduced: Vec<Text>,
}

#[derive(Debug)]
pub struct Axis {
    pub name: Text,
    values: Values,
    /// Its own name, and the keys of its named tables.
    names: HashSet<String>,
}

#[derive(Debug)]
enum Values {
    Range(Range),
    /// What each value sets: the axis's own name, and for a named table its other keys.
    List(Vec<Definitions>),
}

impl Sweep {
    /// Reads `[sweep]`, and adds the names that it introduces to `sorts`.
    pub fn read(entries: &[(Text, Node)], sorts: &mut Sorts) -> Result<Self, Diagnostic> {
        let mut sweep = Self::default();
        for (name, node) in flatten(entries)? {
            let values = sweep.read_values(&name, node, sorts)?;
            let axis = Axis::new(name, values);
            for (name, definition) in axis.definitions() {
                if let Some(other) = sweep.axes.iter().find(|other| other.sets(name)) {
                    let message = format!("the axis `{}` sets `{name}` too", other.name.text);
                    return Err(definition.place.error(message).help("sweep it in one place"));
                }
            }
            sweep.axes.push(axis);
        }
        Ok(sweep)
    }

    fn read_values(
        &mut self,
        name: &Text,
        node: &Node,
        sorts: &mut Sorts,
    ) -> Result<Values, Diagnostic> {
        if let Kind::Table(_) = node.kind {
            let range = Range::read(node)?;
            let first = Node { kind: Kind::Number(range.value(0)), place: node.place.clone() };
            self.define(name, &first, sorts)?;
            return Ok(Values::Range(range));
        }
        let items = node.items();
        let mut values = Vec::new();
        match items.first().map(|item| &item.kind) {
            None => return Err(node.place.error("an axis needs at least one value")),
            Some(Kind::Table(_)) => {
                if sorts.of(name)?.is_none() {
                    check_name(name)?;
                    sorts.declared.insert(name.text.clone(), Sort::String);
                } else if !matches!(sorts.declared.get(&name.text), Some(Sort::String)) {
                    let error = name.place.error(format!("`{}` cannot take tables", name.text));
                    return Err(error.help("give an axis of named tables a name of its own"));
                }
                let mut labels = HashSet::new();
                for item in items {
                    values.push(self.read_named_table(name, item, &mut labels, sorts)?);
                }
            }
            Some(_) => {
                for item in items {
                    values.push([(name.text.clone(), self.define(name, item, sorts)?)].into());
                }
            }
        }
        Ok(Values::List(values))
    }

    fn read_named_table(
        &mut self,
        axis: &Text,
        table: &Node,
        labels: &mut HashSet<String>,
        sorts: &mut Sorts,
    ) -> Result<Definitions, Diagnostic> {
        let entries = flatten(table.entries()?)?;
        let name = table.get("name").ok_or_else(|| {
            let example = "{ name = \"small\", \"gpu.sms\" = 4 }";
            table.place.error("this table needs a `name`").help(format!("for example: {example}"))
        })?;
        let label = Definition::read(Sort::String, name)?;
        if !labels.insert(label.shown().to_string()) {
            return Err(name.place.error("another table of this axis has this name"));
        }
        let mut definitions = Definitions::from([(axis.text.clone(), label)]);
        for (key, node) in entries.iter().filter(|(key, _)| key.text != "name") {
            if key.text == axis.text {
                return Err(key.place.error(format!("`{}` is the name of the axis", key.text)));
            }
            definitions.insert(key.text.clone(), self.define(key, node, sorts)?);
        }
        Ok(definitions)
    }

    fn define(
        &mut self,
        name: &Text,
        node: &Node,
        sorts: &mut Sorts,
    ) -> Result<Definition, Diagnostic> {
        let sort = match sorts.of(name)? {
            Some(sort) => sort,
            None => {
                check_name(name)?;
                let sort = if node.text().is_ok() { Sort::String } else { Sort::Number };
                sorts.declared.insert(name.text.clone(), sort);
                self.introduced.push(name.clone());
                sort
            }
        };
        Definition::read(sort, node)
    }

    /// How many combinations there are; refused if too many.
    pub fn size(&self) -> Result<usize, Diagnostic> {
        self.axes.iter().try_fold(1usize, |size, axis| {
            size.checked_mul(axis.len()).filter(|&size| size <= MAX_POINTS).ok_or_else(|| {
                let message = format!("the sweep has more than the limit of {MAX_POINTS} points");
                axis.name.place.error(message).help("take fewer values, or a `study.sample`")
            })
        })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.axes.iter().position(|axis| axis.name.text == name)
    }

    /// The axis that a key of `baseline` or `summary` names.
    pub fn find(&self, name: &Text) -> Result<usize, Diagnostic> {
        self.position(&name.text).ok_or_else(|| {
            let error = name.place.error(format!("`{}` is not an axis of the sweep", name.text));
            error.suggest(&name.text, self.axes.iter().map(|axis| &axis.name.text))
        })
    }

    /// The index along each axis of a combination.
    pub fn indices(&self, mut combination: usize) -> Vec<usize> {
        let mut indices = vec![0; self.axes.len()];
        for (index, axis) in indices.iter_mut().zip(&self.axes).rev() {
            *index = combination % axis.len();
            combination /= axis.len();
        }
        indices
    }

    pub fn combination(&self, indices: &[usize]) -> usize {
        self.axes.iter().zip(indices).fold(0, |sum, (axis, index)| sum * axis.len() + index)
    }
}

impl Axis {
    fn new(name: Text, values: Values) -> Self {
        let mut axis = Self { name, values, names: HashSet::new() };
        let keys = axis.definitions().map(|(key, _)| key);
        axis.names = keys.chain([&axis.name.text]).cloned().collect();
        axis
    }

    pub fn len(&self) -> usize {
        match &self.values {
            Values::Range(range) => range.count,
            Values::List(values) => values.len(),
        }
    }

    /// What the value at `index` sets `name` to.
    pub fn definition(&self, index: usize, name: &str) -> Option<Cow<'_, Definition>> {
        match &self.values {
            Values::List(values) => values[index].get(name).map(Cow::Borrowed),
            Values::Range(range) => (name == self.name.text).then(|| {
                let binding = Binding::Fixed(range.value(index));
                Cow::Owned(Definition { binding, place: self.name.place.clone() })
            }),
        }
    }

    /// The value at `index`, as far as it is known without a point.
    pub fn shown(&self, index: usize) -> Value {
        self.definition(index, &self.name.text).map_or(Value::Missing, |own| own.shown())
    }

    /// Every definition that is written out, which those of a range are not.
    pub fn definitions(&self) -> impl Iterator<Item = (&String, &Definition)> {
        let values = match &self.values {
            Values::Range(_) => &[],
            Values::List(values) => values.as_slice(),
        };
        values.iter().flatten()
    }

    pub fn sets(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// The index of the value that `wanted` names. A workload also answers to its file's stem.
    pub fn index_of(&self, wanted: &Definition) -> Result<usize, Diagnostic> {
        let value = wanted.shown();
        let is_equal = |index: &usize| match self.shown(*index) {
            Value::Real(real) => value.real() == Some(real),
            Value::Int(integer) => value.integer() == Some(integer),
            shown => shown == value,
        };
        let has_stem = |index: &usize| {
            self.name.text == WORKLOAD
                && stem(&self.shown(*index).to_string()) == stem(&value.to_string())
        };
        let indices = 0..self.len().min(MAX_POINTS);
        indices.clone().find(is_equal).or_else(|| indices.clone().find(has_stem)).ok_or_else(|| {
            let message = format!("`{value}` is not a value of the axis `{}`", self.name.text);
            let known = indices.take(100).map(|index| self.shown(index).to_string());
            wanted.place.error(message).suggest(&value.to_string(), known)
        })
    }

    /// Leaves the axis one value. Unless it is an axis of named tables, that may be a new one.
    pub fn pin(&mut self, value: Definition) -> Result<(), Diagnostic> {
        let is_named = self.definitions().any(|(name, _)| *name != self.name.text);
        let kept = match (self.index_of(&value), &mut self.values) {
            (Ok(index), Values::List(values)) => values.swap_remove(index),
            (Err(error), _) if is_named => return Err(error),
            _ => [(self.name.text.clone(), value)].into(),
        };
        *self = Self::new(self.name.clone(), Values::List(vec![kept]));
        Ok(())
    }
}

/// The name of a workload without its folder and extension.
pub fn stem(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.strip_suffix(".toml").unwrap_or(name)
}
