//! Writes into PTX the modifiers that options of ptxas stand for.

use std::sync::Arc;

use super::cursor::Cursor;
use super::token::Token;
use crate::diagnostic::Source;

const CACHE_OPERATORS: [&str; 7] = ["ca", "cg", "cs", "lu", "cv", "wb", "wt"];

/// With any of these, ptxas leaves an access as it is.
const FIXED: [&str; 10] =
    ["shared", "local", "param", "const", "nc", "volatile", "relaxed", "acquire", "release", "L1"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Defaults {
    pub loads: Option<CacheOperator>,
    pub stores: Option<CacheOperator>,
    /// Whether a multiply and an add stay two roundings.
    pub never_fuses: bool,
}

/// For the accesses that may be global.
#[derive(Clone, Debug, PartialEq)]
pub struct CacheOperator {
    pub name: String,
    /// Whether it replaces an instruction's own.
    pub is_forced: bool,
}

impl Defaults {
    /// The text of `source` with the modifiers in it. Every line keeps its number.
    pub fn apply(&self, source: &Arc<Source>) -> String {
        let text = source.text();
        let mut cursor = Cursor::new(source);
        let mut out = String::new();
        let mut copied = 0;
        while cursor.token != Token::End {
            let start = cursor.span().start;
            let opcode = cursor.advance();
            if !matches!(opcode, "ld" | "st" | "mul") {
                continue;
            }
            let mut modifiers: Vec<&str> = std::iter::from_fn(|| cursor.dotted()).collect();
            if !modifiers.is_empty() && self.change(opcode, &mut modifiers) {
                out.extend([&text[copied..start], opcode, ".", &modifiers.join(".")]);
                copied = cursor.since(start).end;
            }
        }
        out + &text[copied..]
    }

    /// Says whether it changed anything.
    fn change<'a>(&'a self, opcode: &str, modifiers: &mut Vec<&'a str>) -> bool {
        let has = |names: &[&str]| {
            modifiers.iter().any(|own| names.contains(&own.split("::").next().unwrap_or(own)))
        };
        match (opcode, &self.loads, &self.stores) {
            ("ld", Some(operator), _) | ("st", _, Some(operator)) => {
                if has(&FIXED) || has(&CACHE_OPERATORS) && !operator.is_forced {
                    return false;
                }
                modifiers.retain(|own| !CACHE_OPERATORS.contains(own));
                let after_space = modifiers.iter().position(|own| *own == "global");
                modifiers.insert(after_space.map_or(0, |at| at + 1), &operator.name);
                true
            }
            ("mul", ..) if self.never_fuses => {
                let is_float = modifiers.iter().any(|own| own.starts_with(['f', 'b']));
                let may_fuse = is_float && !has(&["rn", "rz", "rm", "rp"]);
                modifiers.splice(0..0, may_fuse.then_some("rn"));
                may_fuse
            }
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(defaults: Defaults, text: &str) -> String {
        defaults.apply(&Source::new("k.ptx", text))
    }

    /// As nvdisasm 12.9 shows for `-dlcm=cg` and `-flcm=cg`.
    #[test]
    fn a_default_operator_is_for_plain_accesses_and_a_forced_one_for_those_with_their_own_too() {
        let cg = |is_forced| Defaults {
            loads: Some(CacheOperator { name: "cg".into(), is_forced }),
            ..Defaults::default()
        };
        let fixed =
            "ld.global.nc.u32 ld.volatile.global.u32 ld.local.u32 ld.shared::cta.u32 st.u32";
        let text = format!("ld.global.v2.u32 ld.u32 ld.global.ca.u32 {fixed}");
        let plain = "ld.global.cg.v2.u32 ld.cg.u32";
        assert_eq!(applied(cg(false), &text), format!("{plain} ld.global.ca.u32 {fixed}"));
        assert_eq!(applied(cg(true), &text), format!("{plain} ld.global.cg.u32 {fixed}"));
    }

    #[test]
    fn a_product_that_may_not_fuse_gets_a_rounding_of_its_own() {
        let defaults = Defaults { never_fuses: true, ..Defaults::default() };
        let text = applied(defaults, "mul.ftz.f32 mul.rz.f64 mul.lo.s32");
        assert_eq!(text, "mul.rn.ftz.f32 mul.rz.f64 mul.lo.s32");
    }
}
