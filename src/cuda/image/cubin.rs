//! Cubins: ELF files of machine code. One that was built with `-lineinfo` holds its PTX too.

use std::collections::HashMap;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolIndex};

use super::{Damaged, number};

pub const MAGIC: [u8; 4] = *b"\x7fELF";

/// In `.nv.info`, the format of a record whose third and fourth bytes are the length of the rest.
const SIZED: u8 = 4;
/// Attributes of a symbol.
const STACK_BYTES: u8 = 0x12;
const REGISTERS: u8 = 0x2f;

/// What ptxas made of a kernel, for each thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compiled {
    pub registers: u32,
    pub stack_bytes: u32,
}

#[derive(Default)]
pub struct Cubin {
    pub units: Vec<String>,
    pub kernels: HashMap<String, Compiled>,
}

/// The bytes of the file that starts with `header`. Its tables of sections and segments come last.
pub fn length(header: &[u8; 64]) -> Option<u64> {
    let end = |start, size, count| {
        let bytes = number::<2>(header, size).ok()? * number::<2>(header, count).ok()?;
        number::<8>(header, start).ok()?.checked_add(bytes)
    };
    Some(end(32, 54, 56)?.max(end(40, 58, 60)?))
}

pub fn read(bytes: &[u8]) -> Result<Cubin, Damaged> {
    let file = ElfFile64::<LittleEndian>::parse(bytes).map_err(|_| Damaged)?;
    let mut cubin = Cubin::default();
    for section in file.sections() {
        let data = || section.data().map_err(|_| Damaged);
        match section.name() {
            Ok(".nv.info") => add_attributes(&file, data()?, &mut cubin.kernels)?,
            Ok(name) if name.starts_with(".nv_debug_ptx_txt") => cubin.units.extend(units(data()?)),
            _ => {}
        }
    }
    cubin.kernels.retain(|_, compiled| compiled.registers != 0);
    Ok(cubin)
}

/// A zero ends each line, and the linker puts its files one after another.
fn units(section: &[u8]) -> Vec<String> {
    let mut units = vec![String::new()];
    let mut has_version = false;
    for line in String::from_utf8_lossy(section).split('\0') {
        if line.starts_with(".version") && std::mem::replace(&mut has_version, true) {
            units.push(String::new());
        }
        units.last_mut().into_iter().for_each(|unit| unit.extend([line, "\n"]));
    }
    units
}

fn add_attributes(
    file: &ElfFile64<'_, LittleEndian>,
    mut records: &[u8],
    kernels: &mut HashMap<String, Compiled>,
) -> Result<(), Damaged> {
    while let Some((&[format, attribute, low, high], rest)) = records.split_first_chunk() {
        let length = if format == SIZED { u16::from_le_bytes([low, high]) } else { 0 };
        let (body, rest) = rest.split_at_checked(length.into()).ok_or(Damaged)?;
        records = rest;
        if format != SIZED || !matches!(attribute, REGISTERS | STACK_BYTES) {
            continue;
        }
        let symbol = file.symbol_by_index(SymbolIndex(number::<4>(body, 0)? as usize));
        let name = symbol.and_then(|symbol| symbol.name()).map_err(|_| Damaged)?;
        let compiled = kernels.entry(name.to_owned()).or_default();
        match (attribute, number::<4>(body, 4)? as u32) {
            (REGISTERS, count) => compiled.registers = count,
            // Recursion leaves it unknown.
            (_, u32::MAX) => {}
            (_, bytes) => compiled.stack_bytes = bytes,
        }
    }
    Ok(())
}
