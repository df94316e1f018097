//! The names that a whole file shares: its functions, and its variables with their first values.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::types::{self, Layout};
use super::{Decoded, refuse};
use crate::diagnostic::{Diagnostic, Source};
use crate::program::address::{CONST_WINDOW, FUNCTION_WINDOW};
use crate::program::provenance::RESERVED_SHARED;
use crate::program::{Relocation, Slot, Variable};
use crate::ptx::{self, Declaration, Value};

/// The most bytes in all of a file's constant variables, and in one shared variable.
const MAX_ON_CHIP_BYTES: u32 = 16 << 20;
/// The most bytes in all of a file's initial values.
const MAX_INITIAL_BYTES: u64 = 256 << 20;
/// The most variables in one `name<count>`. Registers have no such limit.
const MAX_NUMBERED_VARIABLES: u64 = 256;

/// Where a variable is.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    /// An index into the module's variables.
    Global(u32),
    /// An address in the constant space.
    Const(u32),
    /// An index into [`Symbols::shared`]; each kernel has its own addresses.
    Shared(u32),
    Local(Slot),
    /// A parameter of a device function or of a call.
    Frame(Slot),
    /// A kernel's parameter.
    Bank(Slot),
}

/// What a name that is not a register stands for.
#[derive(Clone, Debug)]
pub enum Symbol {
    Variable {
        home: Home,
        element_bytes: u32,
    },
    Function(usize),
    /// An error for whoever uses it.
    Unusable(Diagnostic),
}

#[derive(Debug)]
pub struct SharedVariable {
    pub name: String,
    pub layout: Layout,
    /// It names the memory that the launch asks for.
    pub dynamic: bool,
}

pub struct Symbols<'a> {
    pub source: &'a Arc<Source>,
    /// The `.file` directives.
    pub files: &'a [(u32, String)],
    pub names: HashMap<Cow<'a, str>, Symbol>,
    /// Each function once: its definition if it has one.
    pub functions: Vec<&'a ptx::Function<'a>>,
    pub address_taken: BTreeSet<usize>,
    /// Whether the file has a `mapa`, without which every shared address is the block's own.
    pub maps_shared_addresses: bool,
    pub variables: Vec<Variable>,
    pub shared: Vec<SharedVariable>,
    const_bytes: u32,
    initial_bytes: u64,
}

pub fn function_address(index: usize) -> u64 {
    FUNCTION_WINDOW + 16 * index as u64
}

impl<'a> Symbols<'a> {
    pub fn new(source: &'a Arc<Source>, file: &'a ptx::File<'a>) -> Decoded<Self> {
        let mut symbols = Self {
            source,
            files: &file.files,
            names: HashMap::new(),
            functions: Vec::new(),
            address_taken: BTreeSet::new(),
            maps_shared_addresses: file.functions.iter().flat_map(|function| &function.body).any(
                |statement| matches!(statement, ptx::Statement::Instruction(it) if it.opcode == "mapa"),
            ),
            variables: Vec::new(),
            shared: Vec::new(),
            const_bytes: 0,
            initial_bytes: 0,
        };
        symbols.add_functions(file)?;
        symbols.add_variables(file)?;
        symbols.add_reserved_shared_memory()?;
        Ok(symbols)
    }

    fn add_functions(&mut self, file: &'a ptx::File<'a>) -> Decoded<()> {
        let (defined, declared): (Vec<_>, Vec<_>) =
            file.functions.iter().partition(|function| !function.body.is_empty());
        for function in defined.into_iter().chain(declared) {
            if let Entry::Vacant(name) = self.names.entry(function.name.into()) {
                name.insert(Symbol::Function(self.functions.len()));
                self.functions.push(function);
            } else if !function.body.is_empty() {
                return Err(defined_twice(function.name).at(self.source, function.span.clone()));
            }
        }
        for &(alias, original) in &file.aliases {
            if let Some(function) = self.names.get(original).cloned() {
                self.names.insert(alias.into(), function);
            }
        }
        Ok(())
    }

    /// Every variable has its place before any has its value, since values may be addresses.
    fn add_variables(&mut self, file: &'a ptx::File<'a>) -> Decoded<()> {
        let (declared, defined): (Vec<_>, Vec<_>) =
            file.variables.iter().partition(|variable| variable.external);
        let mut placed = Vec::new();
        for declaration in defined.into_iter().chain(declared) {
            let locate = |error: Diagnostic| error.at(self.source, declaration.span.clone());
            for name in names_of(declaration).map_err(locate)? {
                match self.names.contains_key(&name) {
                    true if declaration.external => continue,
                    true => return Err(locate(defined_twice(&name))),
                    false => {}
                }
                let index = self.variables.len();
                let symbol = self.place(&name, declaration).map_err(locate);
                self.names.insert(name, symbol.unwrap_or_else(Symbol::Unusable));
                placed.extend((self.variables.len() > index).then_some((index, declaration)));
            }
        }
        for (index, declaration) in placed {
            if let Err(error) = self.initialise(index, declaration) {
                let error = error.at(self.source, declaration.span.clone());
                self.names
                    .insert(self.variables[index].name.clone().into(), Symbol::Unusable(error));
            }
        }
        Ok(())
    }

    /// Cooperative groups keep the barriers of large tiles in memory that the driver sets aside.
    fn add_reserved_shared_memory(&mut self) -> Decoded<()> {
        let reserved = self.place(
            RESERVED_SHARED,
            &Declaration {
                space: "shared",
                ty: "b64",
                lanes: 1,
                dimensions: vec![Some(64)],
                ..Declaration::default()
            },
        )?;
        self.names.insert("%reserved_smem_offset_1".into(), reserved);
        Ok(())
    }

    /// Adds a global, constant or shared variable that is declared inside a function.
    pub fn add_inner(&mut self, name: &str, declaration: &Declaration) -> Decoded<Symbol> {
        let index = self.variables.len();
        let symbol = self.place(name, declaration)?;
        if self.variables.len() > index {
            self.initialise(index, declaration)?;
        }
        Ok(symbol)
    }

    fn place(&mut self, name: &str, declaration: &Declaration) -> Decoded<Symbol> {
        let layout = layout_of(declaration)?;
        let name = name.to_owned();
        let home = match declaration.space {
            "shared" if declaration.initial.is_some() => {
                return refuse("shared memory has no initial value", "store it in the kernel");
            }
            "shared" => {
                layout.place(0, MAX_ON_CHIP_BYTES, "shared memory")?;
                let dynamic = declaration.external && layout.bytes == 0;
                self.shared.push(SharedVariable { name: name.clone(), layout, dynamic });
                Home::Shared(self.shared.len() as u32 - 1)
            }
            _ if declaration.external => {
                let message = format!("`{name}` is defined in another file");
                return refuse(message, "define it in this one; files are not linked");
            }
            "global" => Home::Global(self.variables.len() as u32),
            "const" => {
                let offset = layout.place(self.const_bytes, MAX_ON_CHIP_BYTES, "constants")?;
                self.const_bytes = offset + layout.bytes as u32;
                Home::Const(offset)
            }
            space => {
                let message = format!("a `.{space}` variable outside a function is not supported");
                return refuse(message, "declare it inside the function");
            }
        };
        if !matches!(home, Home::Shared(_)) {
            self.variables.push(Variable {
                name,
                const_offset: if let Home::Const(offset) = home { Some(offset) } else { None },
                is_managed: declaration.managed,
                bytes: layout.bytes,
                initial: Vec::new(),
                relocations: Vec::new(),
            });
        }
        Ok(Symbol::Variable { home, element_bytes: layout.element.bytes() })
    }

    fn initialise(&mut self, variable: usize, declaration: &Declaration) -> Decoded<()> {
        let Some(initial) = &declaration.initial else { return Ok(()) };
        let initial = initial.as_ref().map_err(Clone::clone)?;
        let layout = layout_of(declaration)?;
        let lengths = declaration.dimensions.iter().map(|size| size.unwrap_or(length_of(initial)));
        let lanes = (declaration.lanes > 1).then_some(declaration.lanes.into());
        let lengths: Vec<u64> = lengths.chain(lanes).collect();
        self.fill(Filling { variable, layout, at: 0, bytes: layout.bytes }, &lengths, initial)
    }

    fn fill(&mut self, part: Filling, lengths: &[u64], value: &Value) -> Decoded<()> {
        let (values, length, inner) = match (value, lengths) {
            (Value::Vector(values), [length, inner @ ..]) => (values, *length, inner),
            (_, []) => return self.fill_scalar(part, value),
            _ => return refuse("an array's initial value is a list", "put it in `{ }`"),
        };
        if values.len() as u64 > length {
            let message = format!("{} initial values for {length} elements", values.len());
            return refuse(message, "remove some, or make the array longer");
        }
        values.iter().zip(0..).try_for_each(|(value, index)| {
            let bytes = part.bytes / length;
            self.fill(Filling { at: part.at + index * bytes, bytes, ..part }, inner, value)
        })
    }

    fn fill_scalar(&mut self, part: Filling, value: &Value) -> Decoded<()> {
        let ty = part.layout.element.ty;
        let size = ty.bytes() as usize;
        let (bits, taken) = match (value.number(), value) {
            (Some(number), _) => (types::encode(number, ty)?, 0..size),
            (None, Value::Byte(byte, address)) => self.address(part, address, *byte..byte + 1)?,
            (None, address) => self.address(part, address, 0..size)?,
        };
        let initial = &mut self.variables[part.variable].initial;
        self.initial_bytes += part.at + size as u64 - initial.len() as u64;
        types::within(self.initial_bytes, MAX_INITIAL_BYTES, "the initial values")?;
        initial.resize(part.at as usize, 0);
        initial.extend(&bits.to_le_bytes()[taken]);
        initial.resize(part.at as usize + size, 0);
        Ok(())
    }

    /// The address that `value` names, or 0 and a relocation if it is known only once loaded.
    fn address(&mut self, part: Filling, value: &Value, taken: Bytes) -> Decoded<(u64, Bytes)> {
        let (window, value) = match value {
            Value::Generic(inner) => (CONST_WINDOW, &**inner),
            _ => (0, value),
        };
        let (symbol, offset) = match *value {
            Value::Name { name, selector: None, offset } => (self.names.get(name), offset),
            _ => (None, 0),
        };
        let base = match symbol {
            Some(&Symbol::Function(index)) => {
                self.address_taken.insert(index);
                function_address(index)
            }
            Some(&Symbol::Variable { home: Home::Const(at), .. }) => window + u64::from(at),
            Some(&Symbol::Variable { home: Home::Global(variable), .. }) => {
                let address_bytes = taken.clone();
                let relocation =
                    Relocation { at: part.at, variable, addend: offset, address_bytes };
                self.variables[part.variable].relocations.push(relocation);
                return Ok((0, taken));
            }
            Some(Symbol::Unusable(error)) => return Err(error.clone()),
            _ => {
                let remedy = "use a number, a function, or a global or constant variable";
                return refuse("this initial value is not known", remedy);
            }
        };
        Ok((base.wrapping_add(offset as u64), taken))
    }
}

type Bytes = std::ops::Range<usize>;

/// The part of a variable that an initial value is for.
#[derive(Clone, Copy)]
struct Filling {
    variable: usize,
    layout: Layout,
    at: u64,
    bytes: u64,
}

fn length_of(initial: &Value) -> u64 {
    if let Value::Vector(values) = initial { values.len() as u64 } else { 0 }
}

/// The name that is declared, or those of `name<count>`.
pub fn names_of<'a>(declaration: &Declaration<'a>) -> Decoded<Vec<Cow<'a, str>>> {
    let name = declaration.name;
    match declaration.count {
        None => Ok(vec![name.into()]),
        Some(count @ ..=MAX_NUMBERED_VARIABLES) => {
            Ok((0..count).map(|index| format!("{name}{index}").into()).collect())
        }
        Some(_) => refuse(
            format!("more than the limit of {MAX_NUMBERED_VARIABLES} numbered variables"),
            "declare an array",
        ),
    }
}

fn layout_of(declaration: &Declaration) -> Decoded<Layout> {
    let Declaration { external, initial, dimensions, .. } = declaration;
    if dimensions.contains(&None) && !external && initial.is_none() {
        return refuse("this array has no size", "give one; dynamic shared memory is `.extern`");
    }
    Layout::of(declaration, initial.iter().flatten().map(length_of).sum())
}

pub fn defined_twice(name: &str) -> Diagnostic {
    Diagnostic::new(format!("`{name}` is defined twice")).help("rename one of them")
}
