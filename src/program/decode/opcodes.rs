//! Every opcode: the function that decodes it, or why it is refused.

use super::decoder::Decoder;
use super::{
    Decoded, atomic, bits, call, compare, control, convert, float, integer, memory, moves, refuse,
    sync, video,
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
    "st" => memory::store,
    "cp" => memory::copy_async,
    "prefetch" | "prefetchu" => memory::prefetch,
    "applypriority" | "discard" => memory::cache_hint,
    "createpolicy" => memory::create_policy,
    "alloca" | "stacksave" | "stackrestore" => memory::stack,
    "atom" | "red" => atomic::atomic,
    "bar" | "barrier" => sync::barrier,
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
    "pmevent" | "griddepcontrol" | "setmaxnreg" => control::hint,
    "call" => call::call,
}

fn by_type(decoder: &mut Decoder, whole: Family, real: Family) -> Decoded<()> {
    if decoder.peek_type().is_some_and(|ty| ty.is_float()) { real(decoder) } else { whole(decoder) }
}

/// The hardware that an instruction needs and the model lacks, and what to use instead.
fn not_modelled(instruction: &Instruction) -> Option<(&'static str, &'static str)> {
    const TENSOR: (&str, &str) = ("tensor cores", "use a kernel that multiplies with `fma`");
    const TEXTURE: (&str, &str) = ("textures and surfaces", "read the data from global memory");
    const TMA: (&str, &str) = ("bulk copies (TMA)", "copy with `cp.async`, or `ld` and `st`");
    const CLUSTER: (&str, &str) = ("clusters", "share data between blocks in global memory");
    const MBARRIER: (&str, &str) = ("mbarriers", "wait with `bar.sync` or `cp.async.wait_group`");
    let has = |modifier| instruction.modifiers.contains(&modifier);
    Some(match instruction.opcode {
        "mma" | "wmma" | "wgmma" | "tcgen05" | "ldmatrix" | "stmatrix" | "movmatrix" => TENSOR,
        "tex" | "tld4" | "txq" | "suld" | "sust" | "sured" | "suq" | "istypep" => TEXTURE,
        "tensormap" => TMA,
        "cp" | "st" | "prefetch" | "fence" if has("bulk") || has("tensormap") => TMA,
        "mapa" | "getctarank" | "clusterlaunchcontrol" => CLUSTER,
        "barrier" if has("cluster") => CLUSTER,
        "st" | "red" if has("async") => CLUSTER,
        "mbarrier" => MBARRIER,
        "cp" | "fence" if has("mbarrier") || has("mbarrier_init") => MBARRIER,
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
