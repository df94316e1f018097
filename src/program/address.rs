//! The generic address space. Each state space has a window; every other address is global.

/// The size of each window.
pub const WINDOW_BYTES: u64 = 1 << 32;
pub const SHARED_WINDOW: u64 = WINDOW_BYTES;
pub const LOCAL_WINDOW: u64 = 2 * WINDOW_BYTES;
pub const CONST_WINDOW: u64 = 3 * WINDOW_BYTES;
/// Offsets in this window are offsets in the launch's constant bank.
pub const PARAM_WINDOW: u64 = 4 * WINDOW_BYTES;
/// A function's address is this plus 16 times its index in the module.
pub const FUNCTION_WINDOW: u64 = 5 * WINDOW_BYTES;
/// Global addresses start here.
pub const GLOBAL_START: u64 = 1 << 40;

/// The launch's constant bank holds `%ntid.xyz` at this offset, as three `u32`.
pub const BANK_NTID: u32 = 0;
/// `%nctaid.xyz`.
pub const BANK_NCTAID: u32 = 12;
/// The kernel's parameters.
pub const BANK_PARAMS: u32 = 256;
