//! Every opcode: the function that decodes it, or why it is refused.

use super::decoder::Decoder;
use super::{
    Decoded, atomic, bits, bulk, call, cluster, compare, control, convert, float, hints, integer,
    matrix, mbarrier, memory, moves, refuse, stack, sync, texture, video,
};
use crate::diagnostic::Diagnostic;
use crate::ptx::Instruction;

type Family = fn(&mut Decoder) -> Decoded<()>;

macro_rules! opcodes {
    ($($($name:literal)|+ => $family:expr,)+) => {
        const NAMES: &[&str] = &[$($($name,)+)+];

        fn supported(opcode: &str) -> Option<Family> {
            Some(match opcode {
                $($($name)|+ => $family,)+
                _ => return None,
            })
        }
    };
}

opcodes! {
    "add" | "sub" => |d| by_type(d, integer::add, float::add_or_multiply),
    "mul" => |d| by_type(d, integer::multiply, float::add_or_multiply),
    "mad" => |d| by_type(d, integer::multiply, float::fused),
    "div" => |d| by_type(d, integer::divide, float::divide_or_root),
    "abs" | "neg" => |d| by_type(d, integer::sign, float::sign),
    "min" | "max" => |d| by_type(d, integer::extreme, float::extreme),
    "addc" | "subc" => integer::add,
    "madc" => integer::multiply,
    "mul24" | "mad24" => integer::multiply_24,
    "rem" => integer::divide,
    "sad" => integer::absolute_difference,
    "dp4a" | "dp2a" => integer::dot_product,
    "vadd" | "vsub" | "vabsdiff" | "vmin" | "vmax" | "vshl" | "vshr" | "vmad" | "vset"
    | "vadd2" | "vsub2" | "vavrg2" | "vabsdiff2" | "vmin2" | "vmax2" | "vset2"
    | "vadd4" | "vsub4" | "vavrg4" | "vabsdiff4" | "vmin4" | "vmax4" | "vset4" => video::video,
    "fma" => float::fused,
    "rcp" | "sqrt" => float::divide_or_root,
    "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => float::approximate,
    "copysign" => float::copy_sign,
    "testp" => float::test,
    "and" | "or" | "xor" | "not" | "cnot" => bits::logic,
    "lop3" => bits::truth_table,
    "shl" | "shr" => bits::shift,
    "shf" => bits::funnel_shift,
    "popc" | "clz" | "brev" | "bfind" | "fns" => bits::scan,
    "bfe" | "bfi" | "bmsk" | "szext" => bits::field,
    "prmt" => bits::permute,
    "setp" => compare::set_predicate,
    "set" => compare::set,
    "selp" | "slct" => compare::select,
    "cvt" => convert::convert,
    "mov" => moves::copy,
    "cvta" => moves::convert_address,
    "isspacep" => moves::test_space,
    "ld" | "ldu" => memory::load,
    "st" => |d| by_modifier(d, "async", cluster::store_async, memory::store),
    "cp" => copy,
    "prefetch" | "prefetchu" => |d| by_modifier(d, "tensormap", bulk::prefetch_map, hints::prefetch),
    "tensormap" => bulk::tensor_map,
    "mbarrier" => mbarrier::mbarrier,
    "mapa" | "getctarank" => cluster::address,
    "mma" | "wmma" | "wgmma" | "ldmatrix" | "stmatrix" | "movmatrix" => matrix::matrix,
    "tex" | "tld4" | "txq" => texture::texture,
    "applypriority" | "discard" => hints::cache_hint,
    "createpolicy" => hints::create_policy,
    "alloca" | "stacksave" | "stackrestore" => stack::stack,
    "atom" => atomic::atomic,
    "red" => |d| by_modifier(d, "async", cluster::store_async, atomic::atomic),
    "bar" => sync::barrier,
    "barrier" => |d| by_modifier(d, "cluster", cluster::barrier, sync::barrier),
    "setmaxnreg" => sync::trade_registers,
    "membar" | "fence" => sync::fence,
    "shfl" => sync::shuffle,
    "vote" => sync::vote,
    "match" => sync::match_lanes,
    "redux" => sync::reduce,
    "elect" => sync::elect,
    "activemask" => sync::active_mask,
    "bra" => control::branch,
    "brx" => control::branch_indexed,
    "ret" | "exit" | "trap" | "brkpt" => control::leave,
    "nanosleep" => control::sleep,
    "pmevent" | "griddepcontrol" => control::hint,
    "call" => call::call,
}

fn by_type(decoder: &mut Decoder, whole: Family, real: Family) -> Decoded<()> {
    if decoder.peek_type().is_some_and(|ty| ty.is_float()) { real(decoder) } else { whole(decoder) }
}

fn by_modifier(d: &mut Decoder, modifier: &str, with: Family, without: Family) -> Decoded<()> {
    if d.take(modifier) { with(d) } else { without(d) }
}

fn copy(d: &mut Decoder) -> Decoded<()> {
    d.require_word("async")?;
    by_modifier(d, "bulk", bulk::bulk, |d| {
        by_modifier(d, "mbarrier", mbarrier::arrive_after_copies, memory::copy_async)
    })
}

/// The hardware that an instruction needs and the model lacks, and what to use instead.
fn not_modelled(instruction: &Instruction) -> Option<(&'static str, &'static str)> {
    const DENSE: &str = "use a dense product of 8 bits or more";
    const TILED: &str = "use a tiled copy";
    let has = |names: &[&str]| instruction.modifiers.iter().any(|own| names.contains(own));
    let starts = |stem| instruction.modifiers.iter().any(|own| own.starts_with(stem));
    let multiplies = matches!(instruction.opcode, "mma" | "wmma" | "wgmma");
    Some(match instruction.opcode {
        _ if multiplies && has(&["sp", "sp::ordered_metadata"]) => ("sparse products", DENSE),
        _ if multiplies && has(&["s4", "u4", "e2m1"]) => ("4-bit products", DENSE),
        _ if multiplies && has(&["e3m2", "e2m3"]) => ("6-bit products", DENSE),
        _ if multiplies && has(&["b1"]) => ("1-bit products", DENSE),
        "tcgen05" => ("the tensor cores of sm_100 (`tcgen05`)", "compile for sm_90a or sm_120"),
        "suld" | "sust" | "sured" | "suq" => ("surfaces", "use a texture or global memory"),
        "istypep" => ("the kinds of opaque handles", "pass the kind as a parameter"),
        "cp" if starts("im2col") => ("im2col copies", TILED),
        "cp" if starts("tile::") => ("gathers and scatters of rows", TILED),
        "st" if has(&["bulk"]) => ("bulk stores of zeros", "store them with `st.shared`"),
        "clusterlaunchcontrol" => ("cancelled clusters", "hand out work with an atomic"),
        "multimem" => ("links between GPUs", "use `ld`, `st` and `red` on one GPU's memory"),
        _ => return None,
    })
}

pub fn family(instruction: &Instruction) -> Decoded<Family> {
    let opcode = instruction.opcode;
    if let Some((hardware, remedy)) = not_modelled(instruction) {
        let name = [&[opcode], &instruction.modifiers[..]].concat().join(".");
        return refuse(format!("`{name}` is not supported: {hardware} are not modelled"), remedy);
    }
    supported(opcode).ok_or_else(|| {
        let error = Diagnostic::new(format!("unknown instruction `{opcode}`"));
        match crate::diagnostic::closest(opcode, NAMES) {
            Some(name) => error.help(format!("did you mean `{name}`?")),
            None => error.help("docs/ptx.md lists the supported instructions"),
        }
    })
}
