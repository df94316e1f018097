//! The names inside a function, scope by scope.

use std::borrow::Cow;
use std::collections::HashMap;

use super::Decoded;
use super::frame::Frame;
use super::symbols::{Symbol, defined_twice};
use super::types::Element;
use crate::program::{Function, Label, Reg, RegFile};
use crate::ptx::{self, Statement};

#[derive(Clone, Debug)]
pub enum Binding<'a> {
    /// `key` tells it from every other register of the function.
    Register {
        element: Element,
        key: (usize, u64),
    },
    Symbol(Symbol),
    Label(Label),
    Targets(&'a [String]),
    Prototype(&'a ptx::Function<'a>),
}

/// The registers of one `%r<count>`.
struct Family {
    element: Element,
    key: usize,
    count: u64,
}

#[derive(Default)]
struct Scope<'a> {
    names: HashMap<Cow<'a, str>, Binding<'a>>,
    families: HashMap<&'a str, Family>,
    frame_top: u32,
}

#[derive(Default)]
pub struct Scopes<'a> {
    open: Vec<Scope<'a>>,
    /// The scopes yet to open, last first, each with its labels, which may be used before they
    /// are defined.
    ahead: Vec<Scope<'a>>,
    declarations: usize,
    /// Registers are numbered when first used, so that `%r<1000000>` costs nothing.
    numbers: HashMap<(usize, u64), u32>,
    pub frame: Frame,
}

impl<'a> Scopes<'a> {
    pub fn new(body: &'a [Statement<'a>], function: &mut Function) -> Self {
        let mut ahead: Vec<Scope> = Vec::new();
        let mut enclosing = Vec::new();
        for statement in body {
            let (name, binding) = match statement {
                Statement::Open => {
                    enclosing.push(ahead.len());
                    ahead.push(Scope::default());
                    continue;
                }
                Statement::Close(_) => {
                    enclosing.pop();
                    continue;
                }
                Statement::Label(name, _) => (*name, Binding::Label(function.new_label())),
                Statement::Targets(name, targets) => (*name, Binding::Targets(targets)),
                Statement::Prototype(prototype) => (prototype.name, Binding::Prototype(prototype)),
                _ => continue,
            };
            if let Some(&scope) = enclosing.last() {
                ahead[scope].names.insert(name.into(), binding);
            }
        }
        ahead.reverse();
        Self { open: vec![Scope::default()], ahead, ..Self::default() }
    }

    pub fn enter(&mut self) {
        let scope = self.ahead.pop().unwrap_or_default();
        self.open.push(Scope { frame_top: self.frame.top, ..scope });
    }

    pub fn leave(&mut self) {
        if let Some(scope) = self.open.pop() {
            self.frame.release(scope.frame_top);
        }
    }

    /// Whether this is inside braces of its own, within the function's.
    pub fn is_nested(&self) -> bool {
        self.open.len() > 2
    }

    fn innermost(&mut self) -> &mut Scope<'a> {
        self.open.last_mut().expect("the parameters' scope stays open")
    }

    pub fn bind(&mut self, name: Cow<'a, str>, binding: Binding<'a>) -> Decoded<()> {
        match self.innermost().names.insert(name.clone(), binding) {
            Some(_) if name != "_" => Err(defined_twice(&name)),
            _ => Ok(()),
        }
    }

    pub fn add_registers(&mut self, declaration: &ptx::Declaration<'a>) -> Decoded<()> {
        let element = Element::of(declaration)?;
        if !declaration.dimensions.is_empty() || declaration.initial.is_some() {
            let remedy = "write `name<count>` for several, and set them with `mov`";
            return super::refuse("a register is no array and has no initial value", remedy);
        }
        self.declarations += 1;
        let name = declaration.name;
        let key = self.declarations;
        let Some(count) = declaration.count else {
            return self.bind(name.into(), Binding::Register { element, key: (key, 0) });
        };
        match self.innermost().families.insert(name, Family { element, key, count }) {
            Some(_) => Err(defined_twice(name)),
            None => Ok(()),
        }
    }

    pub fn find(&self, name: &str) -> Option<Binding<'a>> {
        let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let number = name[stem.len()..].parse::<u64>().ok();
        self.open.iter().rev().find_map(|scope| {
            let member = number.and_then(|number| {
                let Family { element, key, count } = *scope.families.get(stem)?;
                (number < count).then_some(Binding::Register { element, key: (key, number) })
            });
            scope.names.get(name).cloned().or(member)
        })
    }

    /// The names in sight, in order, for a suggestion.
    pub fn names(&self) -> Vec<&str> {
        let names = self.open.iter().flat_map(|scope| scope.names.keys());
        let mut names: Vec<&str> = names.map(|name| &**name).collect();
        names.sort_unstable();
        names
    }

    /// The first of the consecutive registers that hold a declared one's lanes.
    pub fn register(&mut self, element: Element, key: (usize, u64), owner: &mut Function) -> Reg {
        let index = *self.numbers.entry(key).or_insert_with(|| {
            owner.register_count += u32::from(element.lanes);
            owner.register_count - u32::from(element.lanes)
        });
        Reg { file: RegFile::of(element.ty), index }
    }
}
