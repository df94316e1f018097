//! From the words of a call to the parameters of the function that answers it.

use std::marker::PhantomData;
use std::slice::Iter;

use bytemuck::Pod;

use crate::cuda::error::{Answer, Error};
use crate::cuda::process::{Process, Stream};

/// A function of a [`Process`] and of arguments, whose types are `A`. It may leave out the last ones.
pub trait Handler<A>: Copy + Send + Sync + 'static {
    fn call(self, process: &mut Process, words: &[u64]) -> Answer;
}

pub trait Argument: Sized {
    fn take(words: &mut Iter<'_, u64>, process: &mut Process) -> Answer<Self>;
}

macro_rules! handlers {
    ($($first:ident $($rest:ident)*)?) => {
        impl<Function, $($first: Argument, $($rest: Argument),*)?> Handler<($($first, $($rest),*)?)> for Function
        where
            Function: Fn(&mut Process, $($first, $($rest),*)?) -> Answer + Copy + Send + Sync + 'static,
        {
            #[allow(non_snake_case, unused_variables, reason = "the types name the values")]
            fn call(self, process: &mut Process, words: &[u64]) -> Answer {
                let words = &mut words.iter();
                $(let $first = $first::take(words, process)?;
                $(let $rest = $rest::take(words, process)?;)*)?
                self(process, $($first, $($rest),*)?)
            }
        }
        $(handlers!($($rest)*);)?
    };
}
handlers!(A B C D E F G H I);

fn next(words: &mut Iter<'_, u64>) -> u64 {
    *words.next().expect("no call has more words than the shim sends")
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Argument for $ty {
            fn take(words: &mut Iter<'_, u64>, _: &mut Process) -> Answer<Self> {
                Ok(next(words) as Self)
            }
        }
    )*};
}
numbers!(u8 u16 u32 i32 u64);

/// Several in a row.
impl<T: Argument + Copy + Default, const N: usize> Argument for [T; N] {
    fn take(words: &mut Iter<'_, u64>, process: &mut Process) -> Answer<Self> {
        let mut all = [T::default(); N];
        for each in &mut all {
            *each = T::take(words, process)?;
        }
        Ok(all)
    }
}

/// A `const char *`.
impl Argument for String {
    fn take(words: &mut Iter<'_, u64>, process: &mut Process) -> Answer<Self> {
        process.host.read_text(next(words))
    }
}

/// What a pointer to a `T` points at.
pub struct In<T>(pub T);

impl<T: Pod> Argument for In<T> {
    fn take(words: &mut Iter<'_, u64>, process: &mut Process) -> Answer<Self> {
        process.host.read(next(words)).map(Self)
    }
}

/// A pointer to where a result goes.
#[derive(Clone, Copy)]
pub struct Out<T>(u64, PhantomData<T>);

impl<T: Pod> Out<T> {
    pub fn set(self, process: &Process, value: T) -> Answer {
        process.host.write(self.0, value)
    }

    /// For a result that the program need not want.
    pub fn offer(self, process: &Process, value: T) -> Answer {
        if self.0 == 0 { Ok(()) } else { self.set(process, value) }
    }
}

impl<T> Argument for Out<T> {
    fn take(words: &mut Iter<'_, u64>, _: &mut Process) -> Answer<Self> {
        Ok(Self(next(words), PhantomData))
    }
}

/// A `dim3` by value, which takes two words.
pub struct Dim3(pub [u64; 3]);

impl Argument for Dim3 {
    fn take(words: &mut Iter<'_, u64>, _: &mut Process) -> Answer<Self> {
        let [x, y, z, _]: [u32; 4] = bytemuck::cast([next(words), next(words)]);
        Ok(Self([x, y, z].map(u64::from)))
    }
}

/// A device's number, which must be 0.
pub struct Ordinal;

impl Argument for Ordinal {
    fn take(words: &mut Iter<'_, u64>, _: &mut Process) -> Answer<Self> {
        if next(words) as u32 == 0 { Ok(Self) } else { Err(Error::InvalidDevice) }
    }
}

impl Argument for Stream {
    fn take(words: &mut Iter<'_, u64>, process: &mut Process) -> Answer<Self> {
        process.stream(next(words))
    }
}

/// The last argument of a call that has an `Async` twin. That takes a stream; the other waits for the device.
pub struct Order;

impl Argument for Order {
    fn take(words: &mut Iter<'_, u64>, process: &mut Process) -> Answer<Self> {
        match process.call.name.contains("Async") {
            true => Stream::take(words, process).map(|_| Self),
            false => process.synchronise().map(|()| Self),
        }
    }
}

/// A `cudaMemcpyKind`: which ends it says are on the device.
#[derive(Clone, Copy)]
pub struct Direction {
    pub to_device: bool,
    pub from_device: bool,
}

impl Direction {
    pub const TO_DEVICE: Self = Self { to_device: true, from_device: false };
    pub const TO_HOST: Self = Self { to_device: false, from_device: true };
    pub const ON_DEVICE: Self = Self { to_device: true, from_device: true };
    /// The addresses alone tell.
    pub const INFERRED: Self = Self { to_device: false, from_device: false };

    pub fn of(kind: u32) -> Answer<Self> {
        match kind {
            0 | 4 => Ok(Self::INFERRED),
            1 => Ok(Self::TO_DEVICE),
            2 => Ok(Self::TO_HOST),
            3 => Ok(Self::ON_DEVICE),
            _ => Err(Error::InvalidDirection),
        }
    }
}

impl Argument for Direction {
    fn take(words: &mut Iter<'_, u64>, _: &mut Process) -> Answer<Self> {
        Self::of(next(words) as u32)
    }
}
