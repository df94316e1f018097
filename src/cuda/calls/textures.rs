//! Texture objects, CUDA 11's texture references, and tensor maps.

use bytemuck::{Pod, Zeroable};

use super::arguments::{In, Out};
use super::{Calls, Needs, accept};
use crate::cuda::error::{Answer, Error};
use crate::cuda::process::{Format, Process, Reading, Reference, Texels};
use crate::exec::Tiling;

/// Of `cudaResourceType`.
const ARRAY: u32 = 0;
const LINEAR: u32 = 2;
const PITCHED: u32 = 3;

pub fn add(calls: &mut Calls) {
    use Needs::Context;
    calls.add(Context, "cudaCreateTextureObject", create);
    // Equal textures share a handle, which so stays valid.
    calls.add(Context, "cudaDestroyTextureObject", accept);
    calls.add(Context, "cudaBindTexture", bind);
    calls.add(Context, "cudaBindTexture2D", bind_rows);
    calls.add(Context, "cudaBindTextureToArray", bind_array);
    calls.add(Context, "cudaUnbindTexture", |process: &mut Process, twin: u64| {
        set(process, twin, None)
    });
    calls.add(Context, "cudaGetTextureReference", get_reference);
    calls.add(Context, "cudaGetTextureAlignmentOffset", alignment_offset);
    calls.add(Needs::Device, "cuTensorMapEncodeTiled", encode_tiled);
}

/// `cudaResourceDesc`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Resource {
    kind: u32,
    padding: u32,
    /// An array's handle, or an address.
    memory: u64,
    format: Format,
    more_padding: u32,
    /// The bytes of linear memory; or the width, the height and the pitch.
    sizes: [u64; 3],
}

/// The start of a `cudaTextureDesc`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Description {
    address_modes: [u32; 3],
    filter: u32,
    read_mode: u32,
    srgb: u32,
    border: [f32; 4],
    normalized: u32,
}

fn linear(address: u64, format: Format, bytes: u64) -> Answer<Texels> {
    let shape = vec![bytes / format.texel_bytes()?];
    Ok(Texels { address, format, shape, pitch: None, is_linear: true })
}

fn pitched(address: u64, format: Format, [width, height, pitch]: [u64; 3]) -> Texels {
    Texels { address, format, shape: vec![width, height], pitch: Some(pitch), is_linear: false }
}

fn create(
    process: &mut Process,
    out: Out<u64>,
    In(Resource { kind, memory, format, sizes, .. }): In<Resource>,
    In(description): In<Description>,
    view: u64,
) -> Answer {
    let Description { address_modes, filter, read_mode, srgb, border, normalized } = description;
    let texels = match kind {
        _ if view != 0 || srgb != 0 || border != [0.0; 4] => None,
        ARRAY => Some(process.array(memory)?.texels()),
        LINEAR => Some(linear(memory, format, sizes[0])?),
        PITCHED => Some(pitched(memory, format, sizes)),
        _ => None,
    };
    let texels = texels.ok_or_else(|| {
        process.refuse(Error::NotSupported, "supports no mipmaps, views, sRGB or coloured borders")
    })?;
    let is_normalized = normalized != 0;
    let reads_fractions = read_mode != 0;
    let reading = Reading { address_modes, filter, is_normalized, reads_fractions };
    let handle = process.create_texture(&texels, reading)?;
    out.set(process, handle)
}

fn reference(process: &mut Process, twin: u64) -> Answer<&mut Reference> {
    process.textures.references.get_mut(&twin).ok_or(Error::InvalidTexture)
}

fn get_reference(process: &mut Process, out: Out<u64>, twin: u64) -> Answer {
    reference(process, twin)?;
    out.set(process, twin)
}

/// A texture starts at the very address that it is bound to.
fn alignment_offset(process: &mut Process, offset: Out<u64>, twin: u64) -> Answer {
    reference(process, twin)?.bound.as_ref().ok_or(Error::UnboundTexture)?;
    offset.set(process, 0)
}

fn set(process: &mut Process, twin: u64, texels: Option<Texels>) -> Answer {
    reference(process, twin)?.bound = texels;
    Ok(())
}

fn bind(
    process: &mut Process,
    offset: Out<u64>,
    [twin, address]: [u64; 2],
    In(format): In<Format>,
    bytes: u64,
) -> Answer {
    // The default of its size is the largest that there is.
    let bytes = bytes.min(process.bytes_from(address)?);
    offset.offer(process, 0)?;
    set(process, twin, Some(linear(address, format, bytes)?))
}

fn bind_rows(
    process: &mut Process,
    offset: Out<u64>,
    [twin, address]: [u64; 2],
    In(format): In<Format>,
    sizes: [u64; 3],
) -> Answer {
    offset.offer(process, 0)?;
    set(process, twin, Some(pitched(address, format, sizes)))
}

fn bind_array(process: &mut Process, twin: u64, array: u64) -> Answer {
    set(process, twin, Some(process.array(array)?.texels()))
}

fn encode_tiled(
    process: &mut Process,
    out: u64,
    [element, rank]: [u32; 2],
    [address, shape, strides, tile, steps]: [u64; 5],
    [interleave, swizzle, _promotion, fill]: [u32; 4],
) -> Answer {
    let known = Tiling::numbered(element, swizzle).filter(|_| interleave == 0);
    let (element, swizzle_bytes) = known.ok_or_else(|| {
        process.refuse(Error::NotSupported, "supports no interleaving, packed types or atomicity")
    })?;
    let host = &process.host;
    let rank = rank.min(8) as usize;
    let narrow = |list| -> Answer<Vec<u64>> {
        Ok(host.read_list::<u32>(list, rank)?.into_iter().map(u64::from).collect())
    };
    let tiling = Tiling {
        element,
        shape: host.read_list(shape, rank)?,
        strides: Some(host.read_list(strides, rank.saturating_sub(1))?),
        tile: narrow(tile)?,
        steps: Some(narrow(steps)?),
        swizzle_bytes,
        fills_with_nan: fill != 0,
    };
    // CUDA does not look at the allocation until a kernel copies from it.
    let map = tiling.encode(address, u64::MAX);
    let map =
        map.map_err(|limit| process.refuse(Error::InvalidValue, &format!("fails: {limit}")))?;
    process.host.write_bytes(out, &map)
}
