//! `tex`, `tld4` and `txq`, on texture objects.

use super::body::Body;
use super::decoder::Decoder;
use super::operands::{Fit, Operands, Registers};
use super::{Decoded, refuse};
use crate::arith::Type::{self, *};
use crate::program::{Fetch, Lookup, Op, Operand, TextureOp, TextureQuery};
use crate::ptx::Value;

/// How a fetch chooses its mipmap level.
#[derive(Clone, Copy)]
enum Level {
    Base,
    Given,
    ByGradient,
}

const DIMENSIONS: [(&str, u8); 3] = [("1d", 1), ("2d", 2), ("3d", 3)];
const LEVELS: [(&str, Level); 3] =
    [("base", Level::Base), ("level", Level::Given), ("grad", Level::ByGradient)];
const CHANNELS: [(&str, u8); 4] = [("r", 0), ("g", 1), ("b", 2), ("a", 3)];

#[rustfmt::skip]
const NOT_MODELLED: [(&str, &str); 6] = [
    ("a1d", "layered"), ("a2d", "layered"), ("cube", "cube"), ("acube", "cube"),
    ("2dms", "multisample"), ("a2dms", "multisample"),
];

#[rustfmt::skip]
const QUERIES: [(&str, TextureQuery); 14] = {
    use TextureQuery::*;
    [
        ("width", Size(0)), ("height", Size(1)), ("depth", Size(2)),
        ("channel_data_type", ChannelType), ("channel_order", ChannelOrder),
        ("normalized_coords", IsNormalized), ("filter_mode", Filter),
        ("addr_mode_0", AddressMode), ("addr_mode_1", AddressMode), ("addr_mode_2", AddressMode),
        ("array_size", Absent), ("num_mipmap_levels", Absent), ("num_samples", Absent),
        ("force_unnormalized_coords", Absent),
    ]
};

pub fn texture(d: &mut Decoder) -> Decoded<()> {
    if let Some((geometry, kind)) = NOT_MODELLED.into_iter().find(|(name, _)| d.take(name)) {
        let name = format!("{}.{geometry}", d.opcode);
        let message = format!("`{name}` is not supported: {kind} textures are not modelled");
        return refuse(message, "use a texture of one, two or three dimensions");
    }
    match d.opcode {
        "tex" => sample(d),
        "tld4" => gather(d),
        _ => query(d),
    }
}

fn sample(d: &mut Decoder) -> Decoded<()> {
    let level = d.choose(&LEVELS).unwrap_or(Level::Base);
    let dimensions = d.require(&DIMENSIONS)?;
    let types = d.require::<&[Type]>(&[("v4", &[U32, S32, F16, F32]), ("v2", &[F16x2])])?;
    let ty = d.ty(&[types])?;
    let lookup = if d.ty(&[&[S32, F32]])? == S32 { Lookup::Index } else { Lookup::Sample };
    fetch(d, Fetch { lookup, dimensions, ty }, level)
}

fn gather(d: &mut Decoder) -> Decoded<()> {
    let lookup = Lookup::Gather(d.require(&CHANNELS)?);
    d.require_word("2d")?;
    d.require_word("v4")?;
    let ty = d.ty(&[&[U32, S32, F32]])?;
    d.ty(&[&[F32]])?;
    fetch(d, Fetch { lookup, dimensions: 2, ty }, Level::Base)
}

/// Reads the operands that `tex` and `tld4` share.
fn fetch(d: &mut Decoder, fetch: Fetch, level: Level) -> Decoded<()> {
    let coordinate = if fetch.lookup == Lookup::Index { S32 } else { F32 };
    let per_axis =
        |d: &mut Decoder, ty| d.operand(|body, value| body.per_axis(value, fetch.dimensions, ty));
    let results = d.operand(|body, value| body.fetched(value, fetch))?;
    let mut sources = d.operand(|body, value| body.place(value, fetch.dimensions, coordinate))?;
    let mut of_level = Operands::new();
    match level {
        Level::Base => {}
        Level::Given => of_level.push(d.source(coordinate)?),
        Level::ByGradient => {
            of_level.extend(per_axis(d, F32)?.into_iter().chain(per_axis(d, F32)?))
        }
    }
    if d.peek(0).is_some_and(|value| !d.body.is_depth(value, fetch)) {
        sources.extend(per_axis(d, S32)?);
    } else {
        sources.extend((0..fetch.dimensions).map(|_| Operand::Imm(0)));
    }
    if d.operands_left() > 0 {
        let message = "a depth to compare is not supported: depth textures are not modelled";
        return d.operand(|_, _| refuse(message, "fetch the texels, and compare them with `setp`"));
    }
    sources.extend(of_level);
    d.emit(Op::Texture(TextureOp::Fetch(fetch)), &results, &sources)
}

fn query(d: &mut Decoder) -> Decoded<()> {
    let has_level = d.take("level");
    let query = d.require(if has_level { &QUERIES[..3] } else { &QUERIES })?;
    d.ty(&[&[B32]])?;
    let result = d.result(B32)?;
    let mut sources = vec![d.operand(|body, value| match value {
        Value::Address(handle) => body.source(handle, U64, Fit::Exact),
        _ => refuse("this operand has the wrong form", "use `[texture]`"),
    })?];
    if has_level {
        sources.push(d.source(S32)?);
    }
    d.emit(Op::Texture(TextureOp::Query(query)), &[result], &sources)
}

impl Body<'_, '_> {
    /// `d` or `d|p`.
    fn fetched(&mut self, value: &Value, fetch: Fetch) -> Decoded<Registers> {
        let (values, is_resident) = match value {
            Value::Pair(pair) => (&pair[0], Some(self.result(&pair[1], Pred, Fit::Exact)?)),
            _ => (value, None),
        };
        let mut results = self.results(values, fetch.registers(), fetch.ty, Fit::Exact)?;
        results.extend(is_resident);
        Ok(results)
    }

    /// The handle and the coordinates.
    fn place(&mut self, value: &Value, dimensions: u8, ty: Type) -> Decoded<Operands> {
        let parts = if let Value::Indexed(parts) = value { &parts[..] } else { &[] };
        match parts {
            [handle, coordinates] => {
                let handle = self.source(handle, U64, Fit::Exact)?;
                let mut sources = self.per_axis(coordinates, dimensions, ty)?;
                sources.insert(0, handle);
                Ok(sources)
            }
            [_, _, _] => refuse(
                "a separate sampler is not supported: sampler references are not modelled",
                "use a texture object, which has its own",
            ),
            _ => refuse("this operand has the wrong form", "use `[texture, {coordinates}]`"),
        }
    }

    /// A value for each axis. A vector of four may stand for any, and must for three.
    fn per_axis(&mut self, value: &Value, dimensions: u8, ty: Type) -> Decoded<Operands> {
        let count = if self.length(value) == 4 { 4 } else { dimensions.next_power_of_two() };
        let mut sources = self.sources(value, count, ty, Fit::Exact)?;
        sources.truncate(dimensions.into());
        Ok(sources)
    }

    /// Whether the operand after the coordinates is a depth, and not an offset.
    fn is_depth(&mut self, value: &Value, fetch: Fetch) -> bool {
        let is_scalar = !matches!(value, Value::Vector(_)) && self.length(value) == 1;
        let is_float = match self.held_value(value) {
            Some(held) => held.element.ty.is_float(),
            None => matches!(value, Value::Number(_)) && value.whole().is_none(),
        };
        is_scalar && (fetch.dimensions > 1 || is_float)
    }
}
