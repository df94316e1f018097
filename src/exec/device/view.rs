//! The device as one SM has it: to itself, or shared with SMs that run at the same time.

use std::ops::Deref;

use smallvec::SmallVec;

use super::{Device, PendingStores};

pub enum DeviceView<'a> {
    Whole(&'a mut Device),
    /// Memory stays as it was when the window began.
    Shared(&'a Device, &'a mut PendingStores),
}

impl Deref for DeviceView<'_> {
    type Target = Device;

    #[inline]
    fn deref(&self) -> &Device {
        match self {
            Self::Whole(device) => device,
            Self::Shared(device, _) => device,
        }
    }
}

impl DeviceView<'_> {
    #[inline]
    pub fn reborrow(&mut self) -> DeviceView<'_> {
        match self {
            Self::Whole(device) => DeviceView::Whole(device),
            Self::Shared(device, stores) => DeviceView::Shared(device, stores),
        }
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Shared(..))
    }

    pub(in crate::exec) fn whole(&mut self) -> &mut Device {
        match self {
            Self::Whole(device) => device,
            Self::Shared(..) => unreachable!("`needs_whole_device` has let an instruction through"),
        }
    }

    /// The bytes at `address` without any pending stores, and their physical address.
    #[inline]
    pub(in crate::exec) fn committed(&mut self, address: u64, length: u64) -> Option<(&[u8], u64)> {
        match self {
            Self::Whole(device) => device.span(address, length).map(|(bytes, at)| (&*bytes, at)),
            Self::Shared(device, _) => device.peek(address, length),
        }
    }

    /// Hands `apply` the bytes at `address`, which it changes only if it `writes`. Gives their
    /// physical address.
    #[inline]
    pub(in crate::exec) fn touch(
        &mut self,
        address: u64,
        length: u64,
        writes: bool,
        apply: impl FnOnce(&mut [u8]),
    ) -> Option<u64> {
        match self {
            Self::Whole(device) => {
                if writes {
                    device.note_write(address, length);
                }
                let (bytes, physical) = device.span(address, length)?;
                apply(bytes);
                Some(physical)
            }
            Self::Shared(device, stores) => {
                let (bytes, physical) = device.peek(address, length)?;
                let mut bytes = SmallVec::<[u8; 256]>::from_slice(bytes);
                if stores.may_cover(&(address..address + length)) {
                    stores.overlay(address, &mut bytes);
                }
                apply(&mut bytes);
                if writes {
                    stores.write(address, &bytes);
                }
                Some(physical)
            }
        }
    }
}
