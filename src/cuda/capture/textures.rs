//! A program's textures. The scenario has every one in order, so that the handles are the same.

use std::collections::HashSet;

use super::buffers::Buffers;
use super::script::{Definition, Draft};
use super::text::{self, Keys, quoted};
use crate::diagnostic::Diagnostic;
use crate::exec::texture::{AddressMode, Filter, Sampler, Texture};
use crate::exec::{HOST_PHYSICAL, Mapping, PHYSICAL_ALIGN};

#[derive(Default)]
pub struct Textures {
    /// Those made since the last launch, with their handles.
    new: Vec<(u64, Texture)>,
    last_handle: u64,
    /// All those that have been drafted, as the scenario has them.
    written: HashSet<Texture>,
}

impl Textures {
    pub fn add(&mut self, handle: u64, texture: &Texture) -> Result<(), Diagnostic> {
        if handle > self.last_handle + 1 {
            return Err(Diagnostic::new(format!(
                "texture {handle} follows texture {}",
                self.last_handle
            )));
        }
        if handle > self.last_handle {
            self.new.push((handle, *texture));
            self.last_handle = handle;
        }
        Ok(())
    }

    pub fn catch_up(&mut self, buffers: &Buffers, draft: &mut Draft) {
        let mut stand_ins = Vec::new();
        for (handle, texture) in std::mem::take(&mut self.new) {
            let Texture { address, pitch, shape: [_, height, depth], .. } = texture;
            let holder = buffers
                .locate(address)
                .filter(|(buffer, offset)| fits(&texture, buffer.bytes - offset));
            let (buffer, offset) = match holder {
                Some((buffer, offset)) => (buffer.name.clone(), offset),
                None => {
                    let name = format!("under_t{handle}");
                    let bytes = pitch.saturating_mul(u64::from(height) * u64::from(depth));
                    let physical = HOST_PHYSICAL.start + address % PHYSICAL_ALIGN;
                    draft.buffers.push(Definition::new(
                        &name,
                        bytes,
                        Mapping { address, physical },
                    ));
                    stand_ins.push(quoted(&name));
                    (name, 0)
                }
            };
            let mut keys = vec![("handle", handle.to_string()), ("buffer", quoted(&buffer))];
            keys.extend((offset != 0).then(|| ("offset", offset.to_string())));
            keys.extend(layout(&texture));
            keys.extend(sampling(self.spelling(texture)));
            draft.textures.push(format!("t{handle} = {}\n", text::inline_table(&keys)));
        }
        if !stand_ins.is_empty() {
            let step = text::lines(&[("allocate", text::list(stand_ins)), ("repeat", "0".into())]);
            draft.steps.push(format!(
                "# Memory that is gone, under textures that keep their handles.\n{step}"
            ));
        }
    }

    /// A sampler that reads as that of `texture` does, and that no equal texture has. CUDA's default
    /// is a `wrap` that clamps, and written so it would draw a warning.
    fn spelling(&mut self, texture: Texture) -> Sampler {
        use AddressMode::*;
        let own = texture.sampler;
        let modes = [Clamp, Wrap, Mirror, Border];
        let all = modes
            .into_iter()
            .flat_map(|z| modes.into_iter().flat_map(move |y| modes.map(|x| [x, y, z])));
        let mut alike = all
            .map(|address| Sampler { address, ..own })
            .filter(|other| other.modes() == own.modes());
        alike.find(|&sampler| self.written.insert(Texture { sampler, ..texture })).unwrap_or(own)
    }
}

fn fits(texture: &Texture, bytes: u64) -> bool {
    let Texture { address, element, channels, dimensions, shape, pitch, sampler } = *texture;
    let shape = &shape.map(u64::from)[..dimensions];
    Texture::new((address, bytes), element, channels as u64, shape, Some(pitch), sampler).is_ok()
}

fn layout(texture: &Texture) -> Keys {
    let Texture { element, channels, dimensions, shape, pitch, .. } = *texture;
    let row = u64::from(shape[0]) * channels as u64 * u64::from(element.bytes());
    let element = format!("{element:?}").to_lowercase().replace('s', "i");
    let mut keys = vec![("type", quoted(&element)), ("shape", text::list(&shape[..dimensions]))];
    keys.extend((channels != 1).then(|| ("channels", channels.to_string())));
    keys.extend((pitch != row).then(|| ("pitch", text::count(pitch))));
    keys
}

fn sampling(sampler: Sampler) -> Keys {
    let [x, y, z] = sampler.address.map(|mode| quoted(&format!("{mode:?}").to_lowercase()));
    let mut keys = vec![("address", if x == y && y == z { x } else { text::list([x, y, z]) })];
    keys.extend((sampler.filter == Filter::Linear).then(|| ("filter", quoted("linear"))));
    keys.extend(sampler.is_normalized.then(|| ("normalized", "true".into())));
    keys.extend(sampler.reads_fractions.then(|| ("read", quoted("normalized_float"))));
    keys
}
