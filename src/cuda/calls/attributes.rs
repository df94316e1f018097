//! What a program is told of its GPU, as attributes and as a `cudaDeviceProp`.

use crate::config::GpuConfig;
use crate::cuda::process::DEFAULT_SHARED_BYTES;
use crate::exec::PHYSICAL_ALIGN;
use crate::exec::texture::MOST_TEXELS;
use crate::gpu::{MAX_BLOCK, MAX_GRID};

/// The model's channels have no width, so the clock is whatever gives the bandwidth at this one.
const CHANNEL_BITS: u32 = 128;
/// A `cudaDeviceProp` starts with the name, and then the UUID and the memory are at these offsets.
const UUID_AT: usize = 256;
const MEMORY_AT: usize = 288;
pub const UUID: [u8; 16] = *b"warpsim device 0";

/// The number of an attribute, and its field's bytes and offsets: until CUDA 12, and in 13.
struct Fact {
    attribute: u32,
    bytes: usize,
    offsets: [Option<usize>; 2],
    value: u64,
}

/// All others are 0.
#[rustfmt::skip]
fn facts(gpu: &GpuConfig) -> Vec<Fact> {
    let field = |bytes| move |attribute, offsets: [usize; 2], value: u64| Fact {
        attribute, bytes, value, offsets: offsets.map(|offset| (offset != 0).then_some(offset)),
    };
    let (int, size) = (field(4), field(8));
    let architecture = u64::from(gpu.architecture());
    let bus_bits = gpu.dram_channels * CHANNEL_BITS;
    let memory_khz = gpu.dram_gbps * 1e6 * 8.0 / f64::from(2 * bus_bits);
    let [&[line], &[width, height], &[side, ..]] = MOST_TEXELS else { unreachable!() };
    vec![
        int(1, [320, 320], gpu.sm_max_block_threads.into()),        // maxThreadsPerBlock
        int(2, [324, 324], MAX_BLOCK[0]),                           // maxThreadsDim
        int(3, [328, 328], MAX_BLOCK[1]),
        int(4, [332, 332], MAX_BLOCK[2]),
        int(5, [336, 336], MAX_GRID[0]),                            // maxGridSize
        int(6, [340, 340], MAX_GRID[1]),
        int(7, [344, 344], MAX_GRID[2]),
        size(8, [296, 296], DEFAULT_SHARED_BYTES.min(gpu.max_block_shared_bytes())),
        size(9, [352, 352], 64 << 10),                              // totalConstMem
        int(10, [308, 308], gpu.warp_size.into()),
        size(11, [312, 312], i32::MAX as u64),                      // memPitch
        int(12, [304, 304], gpu.sm_registers.into()),               // regsPerBlock
        int(13, [348, 0], (gpu.clock_mhz * 1000.0) as u64),         // clockRate
        size(14, [368, 368], PHYSICAL_ALIGN),                       // textureAlignment
        int(15, [384, 0], 1),                                       // deviceOverlap
        int(16, [388, 384], gpu.sms.into()),
        int(19, [400, 392], 1),                                     // canMapHostMemory
        int(21, [408, 396], width),                                 // maxTexture1D
        int(22, [420, 404], width),                                 // maxTexture2D
        int(23, [424, 408], height),
        int(24, [456, 440], side),                                  // maxTexture3D
        int(25, [460, 444], side),
        int(26, [464, 448], side),
        size(30, [568, 552], PHYSICAL_ALIGN),                       // surfaceAlignment
        int(31, [576, 560], 1),                                     // concurrentKernels
        int(36, [608, 0], memory_khz as u64),                       // memoryClockRate
        int(37, [612, 592], bus_bits.into()),
        int(38, [616, 596], u64::from(gpu.l2_kib) << 10),
        int(39, [624, 604], gpu.sm_max_threads.into()),
        int(40, [600, 584], 1),                                     // asyncEngineCount
        int(41, [604, 588], 1),                                     // unifiedAddressing
        int(45, [448, 432], width),                                 // maxTexture2DGather
        int(46, [452, 436], height),
        size(51, [376, 376], 32),                                   // texturePitchAlignment
        int(69, [416, 0], line),                                    // maxTexture1DLinear
        int(70, [436, 420], width),                                 // maxTexture2DLinear
        int(71, [440, 424], height),
        int(72, [444, 428], i32::MAX as u64),
        int(75, [360, 360], architecture / 10),
        int(76, [364, 364], architecture % 10),
        int(78, [628, 608], 1),                                     // streamPrioritiesSupported
        int(79, [632, 612], 1),                                     // globalL1CacheSupported
        int(80, [636, 616], 1),                                     // localL1CacheSupported
        size(81, [640, 624], u64::from(gpu.shared_max_kib) << 10),
        int(82, [648, 632], gpu.sm_registers.into()),
        int(83, [652, 636], 1),                                     // managedMemory
        int(87, [668, 0], gpu.alu_fp32_lanes.checked_div(gpu.alu_fp64_lanes).unwrap_or(0).into()),
        int(89, [676, 656], 1),                                     // concurrentManagedAccess
        int(91, [684, 664], 1),                                     // canUseHostPointerForRegisteredMem
        int(95, [688, 668], 1),                                     // cooperativeLaunch
        size(97, [696, 672], gpu.max_block_shared_bytes()),
        int(99, [728, 704], 1),                                     // hostRegisterSupported
        int(106, [712, 688], gpu.sm_max_blocks.into()),
        size(111, [720, 696], gpu.shared_reserved_bytes.into()),
        int(115, [744, 720], 1),                                    // memoryPoolsSupported
        int(120, [772, 748], (gpu.cluster_max_blocks != 0).into()),
        int(127, [0, 0], (gpu.tma_bytes != 0).into()),              // tensor maps
    ]
}

pub fn attribute(gpu: &GpuConfig, number: u32) -> u32 {
    let fact = facts(gpu).into_iter().find(|fact| fact.attribute == number);
    fact.map_or(0, |fact| fact.value as u32)
}

/// A program's logs and caches should show that its figures are simulated.
pub fn name(gpu: &GpuConfig) -> String {
    format!("{} (warpsim)", gpu.description)
}

/// A `cudaDeviceProp` of the CUDA with this major version.
pub fn properties(gpu: &GpuConfig, version: u64) -> Vec<u8> {
    let mut bytes = terminated(&name(gpu), UUID_AT);
    bytes.resize(1032, 0);
    let mut put = |at: usize, value: &[u8]| bytes[at..][..value.len()].copy_from_slice(value);
    put(UUID_AT, &UUID);
    put(MEMORY_AT, &gpu.dram_bytes().to_le_bytes());
    for Fact { bytes, offsets, value, .. } in facts(gpu) {
        if let Some(offset) = offsets[usize::from(version >= 13)] {
            put(offset, &value.to_le_bytes()[..bytes]);
        }
    }
    bytes.truncate(match version {
        11 => 728,
        12 => 1032,
        _ => 1008,
    });
    bytes
}

/// As much of `text` as fits in `room` bytes with a zero after it.
pub fn terminated(text: &str, room: usize) -> Vec<u8> {
    text.bytes().take(room.saturating_sub(1)).chain([0]).take(room).collect()
}
