//! What the targets in `fuzz/` call. Any bytes may be refused, and none may cause a panic.

use std::io::Write;

use crate::data::{Element, Npy, fill};
use crate::diagnostic::{Diagnostic, Source};
use crate::expr::{Expr, Scope, Value};
use crate::program::{Architecture, Module, Target, link, lower};

/// Showing an error is part of reading a file.
fn show_refusal(read: impl FnOnce() -> Result<(), Diagnostic>) {
    std::hint::black_box(read().map_err(|error| error.to_string())).ok();
}

/// Parses PTX, then decodes, lowers and links each kernel.
pub fn ptx(bytes: &[u8]) {
    show_refusal(|| {
        let module = Module::parse(Source::decode("fuzz.ptx".into(), bytes)?)?;
        for entry in 0..module.entries.len() {
            let mut routine = module.decode(entry)?;
            let target = Target {
                optimize: true,
                architecture: Architecture(8.6),
                fp32_load_on_multiplier: Some(0.5),
                max_registers: 16,
                usage: None,
                registers: None,
                free_registers: 32,
                predicate_limit: 8,
                predicate_load_limit: 20,
                unroll_limit: 64,
                has_free_spills: false,
            };
            link(routine.clone());
            lower(&mut routine, &target);
            link(routine);
        }
        module.find_entry("ns::kernel<float, 4u>").map(drop)
    });
}

/// Parses an expression, evaluates it, and fills buffers with it.
pub fn expr(bytes: &[u8]) {
    struct AnyName;
    impl Scope for AnyName {
        fn value(&self, name: &str) -> Result<Value, Diagnostic> {
            Ok(if name == "design" { "lrr".into() } else { Value::Int(100) })
        }
        fn length(&self, _: &str) -> Result<u64, Diagnostic> {
            Ok(100)
        }
    }
    let parse = || Expr::parse(&String::from_utf8_lossy(bytes));
    show_refusal(|| parse()?.evaluate(&AnyName).map(drop));
    show_refusal(|| {
        let formula = parse()?.bind(&AnyName, 1, "x").reading(&AnyName);
        [Element::F16, Element::I64]
            .into_iter()
            .try_for_each(|to| fill(&mut [0; 64], to, &formula, false))
    });
}

/// Reads a .npy file, and converts what it holds.
pub fn npy(bytes: &[u8]) {
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file can be made");
    file.write_all(bytes).expect("a temporary file can be written");
    show_refusal(|| {
        let npy = Npy::open(file.path())?;
        [npy.element, Element::F16, Element::I32]
            .into_iter()
            .try_for_each(|to| npy.read_into(&mut vec![0; npy.len as usize * to.bytes()], to))
    });
}
