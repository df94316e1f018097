//! Every built-in key of a GPU file: its name, type, range, unit and meaning.

use std::collections::BTreeMap;

use super::KeyTable;
use super::scale::Scaling;
use super::setting::{Domain, Field, Key, Setting, Stored};

macro_rules! domain {
    (u32 $min:literal $max:literal) => {
        Domain::Integer { min: $min, max: $max }
    };
    (f64 $min:literal $max:literal) => {
        Domain::Real { min: $min, max: $max }
    };
    (bool) => {
        Domain::Bool
    };
    (String) => {
        Domain::Text
    };
}

macro_rules! keys {
    ($($name:literal $field:ident: $ty:ident $(in $min:literal..=$max:literal)?,
       $unit:literal, $meaning:literal;)*) => {
        /// The description of a GPU. Start from [`GpuConfig::load`], and read and change keys by
        /// their names in a GPU file.
        #[derive(Clone, Debug, PartialEq)]
        pub struct GpuConfig {
            $(pub(crate) $field: $ty,)*
            pub(super) key_table: KeyTable,
            pub(super) plugin_values: BTreeMap<&'static str, Setting>,
            pub(super) scaling: Scaling,
        }

        impl GpuConfig {
            /// Only the plugins' keys have a value: their default.
            pub(super) fn blank(keys: &KeyTable) -> Self {
                let defaults =
                    keys.declarations().iter().map(|own| (own.key.name, own.default.clone()));
                Self {
                    $($field: $ty::default(),)*
                    key_table: keys.clone(),
                    plugin_values: defaults.collect(),
                    scaling: Scaling::default(),
                }
            }
        }

        pub(super) const FIELDS: &[Field] = &[$(Field {
            key: Key {
                name: $name,
                unit: $unit,
                meaning: $meaning,
                domain: domain!($ty $($min $max)?),
            },
            read: |config| config.$field.to_owned().into(),
            write: |config, value| $ty::from_setting(value).map(|value| config.$field = value),
        },)*];
    };
}

keys! {
    "description" description: String, "text",
        "The card that this describes";
    "validation" validation: String, "text",
        "What the model of this card was compared with";
    "compute_capability" compute_capability: f64 in 7.0..=99.0, "version",
        "Picks the machine instructions that PTX is lowered to";
    "scale" scale: f64 in 0.001..=1.0, "ratio",
        "A share of the card: SMs, L2, DRAM bandwidth and the dispatch rate change in proportion";
    "sms" sms: u32 in 1..=1024, "SMs",
        "Streaming multiprocessors";
    "clock_mhz" clock_mhz: f64 in 1.0..=1e5, "MHz",
        "The SM clock; DRAM and the host link keep their own time";
    "warp_size" warp_size: u32 in 8..=64, "lanes",
        "8, 16, 32 or 64; schedulers and warp slots scale so that an SM keeps its threads and lanes";
    "scheduler" scheduler: String, "policy",
        "Picks the warp to issue";
    "block_scheduler" block_scheduler: String, "policy",
        "Picks the block that an SM starts next";
    "prefetcher" prefetcher: String, "policy",
        "Fetches lines into L1 before a warp asks for them";
    "warp_limit" warp_limit: u32 in 0..=1024, "warps",
        "How many of a scheduler's warps may compete, oldest first; 0 for all";
    "divergence" divergence: String, "policy",
        "How a warp's lanes split and rejoin";
    "compaction" compaction: String, "policy",
        "Packs the threads of a block that take one path into fewer warps";
    "jitter" jitter: u32 in 0..=10000, "cycles",
        "The most by which the seed delays each reply from L2; the mean delay is half of it";
    "slack_bytes" slack_bytes: u32 in 0..=1073741824, "bytes",
        "A global load this near to a buffer gets zeros and a warning; 0 makes it a fault";

    "two_level.active_warps" two_level_active_warps: u32 in 1..=64, "warps",
        "The active set of the `two_level` scheduler";

    "independent.switch_on_stall" independent_switch_on_stall: bool, "flag",
        "Under `independent`, another path runs while one waits for a global load";

    "compactor.latency" compactor_latency: u32 in 1..=1000, "cycles",
        "From the last warp at a meeting until the first packed one may issue; the rest follow one a cycle";
    "fetch_groups.warps" fetch_groups_warps: u32 in 1..=64, "warps",
        "In each group of the `fetch_groups` scheduler";
    "ccws.victim_tags" ccws_victim_tags: u32 in 1..=1024, "lines",
        "Its evicted lines that each warp remembers under `ccws`";
    "ccws.throttle" ccws_throttle: f64 in 0.0..=1000.0, "ratio",
        "How hard lost locality holds other warps back";
    "dyncta.period" dyncta_period: u32 in 1..=1000000, "cycles",
        "Between two changes of an SM's running blocks under `dyncta`";
    "dyncta.patience" dyncta_patience: u32 in 1..=256, "periods",
        "In a row that must call for another block; it doubles when a rise is taken back";
    "dyncta.idle" dyncta_idle: f64 in 0.0..=1.0, "ratio",
        "The share of idle issue slots from which another block may help";
    "dyncta.memory_low" dyncta_memory_low: f64 in 0.0..=1.0, "ratio",
        "The share of a period stalled on memory below which another block may run";
    "dyncta.memory_high" dyncta_memory_high: f64 in 0.0..=1.0, "ratio",
        "The share from which one block fewer runs";
    "neighbours.blocks" neighbours_blocks: u32 in 0..=4096, "blocks",
        "In the tile that an SM takes under `neighbours`; 0 for as many as it holds";
    "next_line.lines" next_line_lines: u32 in 1..=32, "lines",
        "Fetched after the one that sets the `next_line` prefetcher off";
    "stride.entries" stride_entries: u32 in 1..=1024, "loads",
        "In the table of the `stride` prefetcher";
    "stride.distance" stride_distance: u32 in 1..=64, "strides",
        "How many of a warp's laps ahead it fetches";
    "stride.least_accuracy" stride_least_accuracy: f64 in 0.0..=1.0, "ratio",
        "It holds back while less than this share of its lines is used; 0 never does";
    "bypass.dead_lines" bypass_dead_lines: u32 in 1..=1024, "lines",
        "How many more of a load's lines must die unused than are used before `adaptive` passes it by";
    "bypass.sample_interval" bypass_sample_interval: u32 in 1..=1024, "lines",
        "One in this many of such a load's lines still goes into L1";
    "fr_fcfs.cap" fr_fcfs_cap: u32 in 0..=65536, "requests",
        "How many may overtake the oldest in a DRAM queue under `fr_fcfs`";

    "sm.native_warp_size" sm_native_warp_size: u32 in 8..=64, "lanes",
        "The warp size at which `sm.schedulers` is counted";
    "sm.schedulers" sm_schedulers: u32 in 1..=64, "schedulers",
        "Each issues one warp instruction a cycle";
    "sm.max_threads" sm_max_threads: u32 in 8..=16384, "threads",
        "Resident threads in an SM";
    "sm.max_blocks" sm_max_blocks: u32 in 1..=1024, "blocks",
        "Resident blocks in an SM";
    "sm.barriers" sm_barriers: u32 in 0..=16384, "barriers",
        "Shared out among an SM's blocks; 0 if every block has its own 16";
    "sm.max_block_threads" sm_max_block_threads: u32 in 1..=1024, "threads",
        "The largest block";
    "sm.registers" sm_registers: u32 in 256..=16777216, "registers",
        "32-bit registers in an SM, split evenly among the schedulers";
    "sm.register_unit" sm_register_unit: u32 in 1..=1024, "registers",
        "A thread's registers are allocated in multiples of this";
    "sm.max_thread_registers" sm_max_thread_registers: u32 in 16..=4096, "registers",
        "The most that a thread may have";
    "sm.register_banks" sm_register_banks: u32 in 1..=64, "banks",
        "Source registers read a cycle; one that the instruction before read or wrote is free";
    "sm.stack_kib" sm_stack_kib: u32 in 1..=512, "KiB",
        "A thread's stack, for recursion and `alloca`, beyond its functions' own frames";

    "alu.fp32_lanes" alu_fp32_lanes: u32 in 1..=4096, "lanes per SM",
        "f32 add, multiply and FMA";
    "alu.int_lanes" alu_int_lanes: u32 in 1..=4096, "lanes per SM",
        "Integer arithmetic, logic, moves, selects and compares";
    "alu.half_lanes" alu_half_lanes: u32 in 0..=4096, "lanes per SM",
        "f16 and bf16 arithmetic, a pair to a lane; 0 refuses it";
    "alu.bf16_lanes" alu_bf16_lanes: u32 in 1..=4096, "lanes per SM",
        "The most of those that do bf16";
    "alu.fp64_lanes" alu_fp64_lanes: u32 in 0..=4096, "lanes per SM",
        "f64 arithmetic; 0 refuses it. With fewer lanes than schedulers, all share one pipe";
    "alu.convert64_lanes" alu_convert64_lanes: u32 in 1..=4096, "lanes per SM",
        "Conversions to and from 64 bits, on the FP64 pipe";
    "alu.sfu_lanes" alu_sfu_lanes: u32 in 0..=4096, "lanes per SM",
        "Special functions, bit counts and 32-bit conversions; 0 refuses them";
    "alu.int_mul_on_fp32" alu_int_mul_on_fp32: bool, "flag",
        "Integer multiplies occupy the FP32 pipe instead of the integer one";
    "alu.scalar_interval" alu_scalar_interval: u32 in 1..=1000, "cycles",
        "Between two of a scheduler's scalar instructions, under `exec_mask`";
    "alu.fp32_latency" alu_fp32_latency: u32 in 1..=10000, "cycles",
        "From issue until a dependent instruction may issue";
    "alu.int_latency" alu_int_latency: u32 in 1..=10000, "cycles",
        "The same for integer instructions";
    "alu.int_mul_latency" alu_int_mul_latency: u32 in 1..=10000, "cycles",
        "The same for integer multiplies";
    "alu.half_latency" alu_half_latency: u32 in 1..=10000, "cycles",
        "The same for f16 and bf16";
    "alu.fp64_latency" alu_fp64_latency: u32 in 1..=10000, "cycles",
        "The same for f64";
    "alu.sfu_latency" alu_sfu_latency: u32 in 1..=10000, "cycles",
        "The same for special functions and conversions";
    "alu.scalar_latency" alu_scalar_latency: u32 in 1..=10000, "cycles",
        "The same for scalar instructions";
    "alu.special_latency" alu_special_latency: u32 in 1..=10000, "cycles",
        "The same for reading a special register such as `%tid`";
    "alu.guard_latency" alu_guard_latency: u32 in 0..=10000, "cycles",
        "Added when a predicate guards an instruction or a branch";

    "tensor.fp16_fmas" tensor_fp16_fmas: u32 in 0..=65536, "FMAs a cycle",
        "In an SM's tensor cores, of f16 with f32 sums; 0 refuses them, and `wmma`";
    "tensor.bf16_fmas" tensor_bf16_fmas: u32 in 0..=65536, "FMAs a cycle",
        "The same of bf16; 0 refuses them";
    "tensor.tf32_fmas" tensor_tf32_fmas: u32 in 0..=65536, "FMAs a cycle",
        "The same of tf32";
    "tensor.fp8_fmas" tensor_fp8_fmas: u32 in 0..=65536, "FMAs a cycle",
        "The same of e4m3 and e5m2";
    "tensor.int8_fmas" tensor_int8_fmas: u32 in 0..=65536, "FMAs a cycle",
        "The same of s8 and u8";
    "tensor.fp64_fmas" tensor_fp64_fmas: u32 in 0..=65536, "FMAs a cycle",
        "The same of f64";
    "tensor.fp16_sum_factor" tensor_fp16_sum_factor: f64 in 0.1..=16.0, "ratio",
        "How many times as fast products are with f16 sums";
    "tensor.mma_share" tensor_mma_share: f64 in 0.01..=1.0, "ratio",
        "The share of those rates, but for f64's, that `mma` and `wmma` reach; `wgmma` has it all";
    "tensor.latency" tensor_latency: u32 in 1..=10000, "cycles",
        "From the start of an `mma` until its sums can be used, apart from its steps";
    "tensor.step_latency" tensor_step_latency: u32 in 0..=10000, "cycles",
        "Added for each step of 16 bytes along K; a machine instruction has one or two";
    "tensor.drain_latency" tensor_drain_latency: u32 in 0..=10000, "cycles",
        "The least from the end of its turn in the pipe until its sums can be used";
    "tensor.terms" tensor_terms: u32 in 1..=32, "products",
        "Of f16 or bf16, added at once before the sum is cut; half as many of tf32";
    "tensor.sum_bits" tensor_sum_bits: u32 in 10..=25, "bits",
        "The fraction that each of them keeps, once aligned to the largest";
    "tensor.fp8_terms" tensor_fp8_terms: u32 in 1..=32, "products",
        "Of e4m3 or e5m2, added at once";
    "tensor.fp8_sum_bits" tensor_fp8_sum_bits: u32 in 10..=25, "bits",
        "The fraction that each of those keeps, and at most their sum";

    "wgmma.shared_bytes" wgmma_shared_bytes: u32 in 0..=4096, "bytes a cycle",
        "Of operands from shared memory, whose banks serve nothing else meanwhile; 0 refuses `wgmma`";
    "wgmma.latency" wgmma_latency: u32 in 0..=10000, "cycles",
        "From the end of a product's turn in the pipe until a wait for it is over";
    "wgmma.queue" wgmma_queue: u32 in 1..=1024, "products",
        "The most that a warp can have unfinished, and still issue";

    "branch.latency" branch_latency: u32 in 1..=10000, "cycles",
        "From any branch until its warp issues again";
    "branch.taken_latency" branch_taken_latency: u32 in 0..=10000, "cycles",
        "Added whenever a warp goes on somewhere other than the next instruction";
    "branch.switch_latency" branch_switch_latency: u32 in 0..=10000, "cycles",
        "Added when `stack` or `independent` takes up a path that it had set aside";

    "icache.kib" icache_kib: u32 in 1..=16384, "KiB",
        "An SM's instruction cache; an instruction is 16 bytes, and a miss takes an L2 hit";
    "icache.prefetch_lines" icache_prefetch_lines: u32 in 0..=64, "lines",
        "Fetched ahead of the one that a warp enters";

    "barrier.latency" barrier_latency: u32 in 1..=10000, "cycles",
        "From counting the last warp at a barrier until all leave";
    "barrier.warp_interval" barrier_warp_interval: u32 in 0..=1000, "cycles",
        "To count one warp, in the unit that all of an SM's barriers share";

    "mbarrier.lanes" mbarrier_lanes: u32 in 0..=4096, "lanes per SM",
        "Arrivals at mbarriers, in the load/store unit; 0 refuses mbarriers";
    "mbarrier.latency" mbarrier_latency: u32 in 1..=10000, "cycles",
        "From an arrival or a test until its result can be used";
    "mbarrier.release_latency" mbarrier_release_latency: u32 in 1..=10000, "cycles",
        "From an arrival until its warp issues again";
    "mbarrier.suspend_limit" mbarrier_suspend_limit: u32 in 0..=1000000, "cycles",
        "The longest that `try_wait` holds its warp";

    "tma.bytes" tma_bytes: u32 in 0..=4096, "bytes a cycle",
        "Through an SM's unit for bulk copies, where a row takes at least a cycle; 0 refuses them";
    "tma.interval" tma_interval: u32 in 1..=10000, "cycles",
        "The least time that the unit gives a copy";
    "tma.queue" tma_queue: u32 in 1..=4096, "copies",
        "Waiting for the unit, after which no more can issue";
    "tma.issue_latency" tma_issue_latency: u32 in 1..=10000, "cycles",
        "How long each thread's copy holds its warp";
    "tma.latency" tma_latency: u32 in 0..=10000, "cycles",
        "From a copy's issue until the unit can start on it";
    "tma.map_latency" tma_map_latency: u32 in 0..=10000, "cycles",
        "Added to that by a tensor map";

    "cluster.max_blocks" cluster_max_blocks: u32 in 0..=16, "blocks",
        "The largest cluster; 0 refuses clusters";
    "cluster.gpc_sms" cluster_gpc_sms: u32 in 1..=1024, "SMs",
        "The most in a GPC, within which a cluster must lie";
    "cluster.latency" cluster_latency: u32 in 1..=10000, "cycles",
        "One way between two blocks of a cluster";
    "cluster.sm_bytes" cluster_sm_bytes: f64 in 1.0..=4096.0, "bytes a cycle",
        "From one SM to the others";

    "texture.lanes" texture_lanes: u32 in 0..=4096, "lanes per SM",
        "Fetches a cycle, each of up to four texels; 0 refuses textures";
    "texture.latency" texture_latency: u32 in 0..=10000, "cycles",
        "Added to `l1.latency` by addressing and filtering";

    "match.key_latency" match_key_latency: u32 in 0..=1000, "cycles",
        "Added to a `match` for each different value";
    "match.key_interval" match_key_interval: u32 in 1..=1000, "cycles",
        "How long each different value holds the load/store unit";

    "fence.block_latency" fence_block_latency: u32 in 1..=100000, "cycles",
        "A fence at block scope";
    "fence.gpu_latency" fence_gpu_latency: u32 in 1..=100000, "cycles",
        "A fence at GPU scope, once L2 has answered its warp's accesses";
    "fence.system_latency" fence_system_latency: u32 in 1..=100000, "cycles",
        "The same at system scope";

    "lsu.lanes" lsu_lanes: u32 in 1..=4096, "lanes per SM",
        "Addresses that the load/store unit takes a cycle";
    "lsu.queue" lsu_queue: u32 in 1..=64, "instructions",
        "Memory instructions that a scheduler can queue";
    "lsu.queue_interval" lsu_queue_interval: u32 in 1..=1000, "cycles",
        "Between two instructions leaving one scheduler's queue";
    "lsu.register_interval" lsu_register_interval: u32 in 0..=1000, "cycles",
        "The same for each 32 bits of an access's address and data, if that is longer";
    "lsu.matrix_rows" lsu_matrix_rows: u32 in 0..=4096, "rows a cycle",
        "Addresses of `ldmatrix` and `stmatrix` that it takes; 0 refuses them and `movmatrix`";
    "lsu.shuffle_lanes" lsu_shuffle_lanes: u32 in 1..=4096, "lanes per SM",
        "Shuffles and warp reductions";
    "lsu.shuffle_latency" lsu_shuffle_latency: u32 in 1..=10000, "cycles",
        "Shuffles, matches and warp reductions";

    "shared.max_kib" shared_max_kib: u32 in 0..=4096, "KiB",
        "The most shared memory in an SM";
    "shared.reserved_bytes" shared_reserved_bytes: u32 in 0..=65536, "bytes",
        "Shared memory that each block takes for the system";
    "shared.unit_bytes" shared_unit_bytes: u32 in 1..=65536, "bytes",
        "A block's shared memory is allocated in multiples of this";
    "shared.latency" shared_latency: u32 in 1..=10000, "cycles",
        "Load to use, without conflicts";
    "shared.atomic_passes" shared_atomic_passes: u32 in 1..=1000, "passes",
        "For each lane of an atomic that shares a bank";

    "constant.cache_bytes" constant_cache_bytes: u32 in 256..=1048576, "bytes",
        "The constant cache of an SM";
    "constant.latency" constant_latency: u32 in 1..=10000, "cycles",
        "An indexed load that hits; a fixed address costs an integer instruction";
    "constant.passes" constant_passes: u32 in 1..=1000, "passes",
        "For each different address of an indexed load";
    "constant.miss_latency" constant_miss_latency: u32 in 1..=100000, "cycles",
        "A load that misses";

    "l1.kib" l1_kib: u32 in 1..=16384, "KiB",
        "The L1 of an SM, before the carve-out";
    "l1.carve_out" l1_carve_out: bool, "flag",
        "Shared memory is taken out of L1, in the steps that CUDA offers";
    "l1.reserved_kib" l1_reserved_kib: u32 in 0..=1024, "KiB",
        "The part of L1 that never holds data; a quarter of what is left at most";
    "l1.ways" l1_ways: u32 in 1..=256, "ways",
        "Associativity";
    "l1.replacement" l1_replacement: String, "policy",
        "Picks the L1 line to evict";
    "l1.bypass" l1_bypass: String, "policy",
        "Picks the loads that go to L2 without taking a line in L1";
    "l1.latency" l1_latency: u32 in 1..=10000, "cycles",
        "Load to use on a hit";
    "l1.tags_per_cycle" l1_tags_per_cycle: u32 in 1..=64, "lines",
        "Lines of one instruction that are looked up together";
    "l1.miss_entries" l1_miss_entries: u32 in 1..=16384, "lines",
        "MSHRs: reads and writes in flight from an SM. Further lines wait, and global accesses stall";
    "l1.write_entries" l1_write_entries: u32 in 1..=16384, "lines",
        "How many of those may be writes, which carry their data";

    "noc.latency" noc_latency: u32 in 1..=10000, "cycles",
        "One way between an SM and L2";
    "noc.sm_in_bytes" noc_sm_in_bytes: f64 in 1.0..=4096.0, "bytes a cycle",
        "From L2 into one SM";
    "noc.sm_out_bytes" noc_sm_out_bytes: f64 in 1.0..=4096.0, "bytes a cycle",
        "From one SM to L2; a read request counts as 32";

    "l2.kib" l2_kib: u32 in 1..=1048576, "KiB",
        "All of L2";
    "l2.slices" l2_slices: u32 in 1..=1024, "slices",
        "Each serves its requests in order";
    "l2.halves" l2_halves: u32 in 1..=2, "halves",
        "With 2, each half of the SMs reads through its own half of L2, which copies the other's data";
    "l2.interleave_lines" l2_interleave_lines: u32 in 1..=1024, "lines",
        "Consecutive 128-byte lines that go to one slice";
    "l2.ways" l2_ways: u32 in 1..=256, "ways",
        "Associativity";
    "l2.replacement" l2_replacement: String, "policy",
        "Picks the L2 line to evict";
    "l2.latency" l2_latency: u32 in 1..=10000, "cycles",
        "In the slice. A hit takes this, `l1.latency` and twice `noc.latency`";
    "l2.far_latency" l2_far_latency: u32 in 0..=10000, "cycles",
        "Added for a trip to the other half and back";
    "l2.slice_bytes" l2_slice_bytes: f64 in 1.0..=4096.0, "bytes a cycle",
        "The bandwidth of one slice";
    "l2.link_bytes" l2_link_bytes: f64 in 1.0..=1e6, "bytes a cycle",
        "From each half to the other";
    "l2.atomic_interval" l2_atomic_interval: f64 in 0.01..=1000.0, "cycles",
        "A slice's time for one update of an address, and for each sector of updates to several";
    "l2.float_atomic_factor" l2_float_atomic_factor: f64 in 1.0..=1000.0, "ratio",
        "How many times as long a floating-point update takes";
    "l2.partial_write_interval" l2_partial_write_interval: f64 in 0.0..=1000.0, "cycles",
        "A slice's least time for a sector that a store covers only in part";

    "dram.gib" dram_gib: f64 in 0.001..=256.0, "GiB",
        "Capacity";
    "dram.gbps" dram_gbps: f64 in 0.1..=1e6, "GB/s",
        "Peak bandwidth";
    "dram.efficiency" dram_efficiency: f64 in 0.01..=1.0, "ratio",
        "The share of the peak that a pure stream reaches";
    "dram.channels" dram_channels: u32 in 1..=1024, "channels",
        "Each has its own bus, banks and queue";
    "dram.interleave_lines" dram_interleave_lines: u32 in 1..=1024, "lines",
        "Consecutive 128-byte lines that go to one channel";
    "dram.banks" dram_banks: u32 in 1..=1024, "banks",
        "In a channel";
    "dram.row_lines" dram_row_lines: u32 in 1..=1024, "lines",
        "128-byte lines in a row";
    "dram.latency_ns" dram_latency_ns: f64 in 0.0..=1e5, "ns",
        "Added to an L2 hit by a read from an open row";
    "dram.activate_ns" dram_activate_ns: f64 in 0.0..=1e4, "ns",
        "Closing one row and opening another";
    "dram.row_cycle_ns" dram_row_cycle_ns: f64 in 0.0..=1e4, "ns",
        "Between two activations of one bank";
    "dram.activate_interval_ns" dram_activate_interval_ns: f64 in 0.0..=1e4, "ns",
        "Between two activations in one channel";
    "dram.row_miss_ns" dram_row_miss_ns: f64 in 0.0..=1e4, "ns",
        "Under `reservation`, bus time lost to a row that is opened for one request only";
    "dram.refresh_interval_ns" dram_refresh_interval_ns: f64 in 100.0..=1e9, "ns",
        "Between two refreshes of a bank";
    "dram.refresh_ns" dram_refresh_ns: f64 in 0.0..=1e4, "ns",
        "How long a refresh holds its bank";
    "dram.turnaround_ns" dram_turnaround_ns: f64 in 0.0..=1e4, "ns",
        "Bus time lost in turning to write and back";
    "dram.write_batch" dram_write_batch: u32 in 1..=4096, "lines",
        "Writes that a channel gathers before it turns the bus";
    "dram.scheduler" dram_scheduler: String, "policy",
        "Picks the request that a channel serves next; `reservation` books each as it arrives";
    "dram.queue" dram_queue: u32 in 1..=65536, "lines",
        "The reads that a channel's scheduler sees, and its most waiting writes";

    "dispatch.interval" dispatch_interval: f64 in 0.0..=1e4, "cycles",
        "Between two blocks starting, over the whole GPU";
    "dispatch.turnaround" dispatch_turnaround: u32 in 1..=100000, "cycles",
        "From a block's end until another can start in its place";
    "dispatch.warp_interval" dispatch_warp_interval: f64 in 0.0..=1000.0, "cycles",
        "Between two warps starting on one SM";
    "dispatch.waits_for_stores" dispatch_waits_for_stores: bool, "flag",
        "A warp retires when L2 has answered its stores and reductions, not when they have left the SM";
    "dispatch.store_latency" dispatch_store_latency: u32 in 0..=100000, "cycles",
        "Added to that wait, for a warp that has stored";

    "launch.overhead_ns" launch_overhead_ns: f64 in 0.0..=1e9, "ns",
        "The fixed cost of a launch among others back to back";

    "host.gbps" host_gbps: f64 in 0.001..=1e6, "GB/s",
        "The host link, one way";
    "host.latency_ns" host_latency_ns: f64 in 0.0..=1e9, "ns",
        "The fixed cost of a copy";

    "printf.buffer_kib" printf_buffer_kib: u32 in 1..=1048576, "KiB",
        "The device's buffer; when it overflows in a launch, the oldest output is lost";
    "printf.latency_ns" printf_latency_ns: f64 in 0.0..=1e7, "ns",
        "How long a call holds its warp";

    "heap.kib" heap_kib: u32 in 1..=16777216, "KiB",
        "What `malloc` in a kernel takes from";
    "heap.latency_ns" heap_latency_ns: f64 in 0.0..=1e7, "ns",
        "How long a call of `malloc` or `free` holds its warp";

    "compiler.optimize" compiler_optimize: bool, "flag",
        "Lower PTX as ptxas does; `false` issues it as written";
    "compiler.predicate_limit" compiler_predicate_limit: u32 in 0..=1000, "instructions",
        "The longest arm of an `if` that becomes predication";
    "compiler.predicate_load_limit" compiler_predicate_load_limit: u32 in 0..=1000, "instructions",
        "The same for an arm that starts with a global load";
    "compiler.unroll_limit" compiler_unroll_limit: u32 in 0..=4096, "instructions",
        "The size that small loops are unrolled to; 0 for none";

    "ideal.memory" ideal_memory: bool, "flag",
        "What if every global access hit L1 in one pass";
    "ideal.shared_banks" ideal_shared_banks: bool, "flag",
        "What if shared memory had no bank conflicts";
    "ideal.coalescing" ideal_coalescing: bool, "flag",
        "What if a scattered global load or store took only the sectors that its bytes fill";
    "ideal.constant_broadcast" ideal_constant_broadcast: bool, "flag",
        "What if all the lanes of a constant load gave one address";
    "ideal.divergence" ideal_divergence: bool, "flag",
        "What if threads were regrouped into full warps for arithmetic and branches";
    "ideal.spills" ideal_spills: bool, "flag",
        "What if nothing spilled, at the same occupancy";
    "ideal.local_memory" ideal_local_memory: bool, "flag",
        "What if a local load or store were a move between registers";
    "ideal.global_atomics" ideal_global_atomics: bool, "flag",
        "What if a global atomic ended in L1, in one pass";
    "ideal.shared_atomics" ideal_shared_atomics: bool, "flag",
        "What if a shared atomic took one pass";
    "ideal.occupancy_factor" ideal_occupancy_factor: u32 in 1..=4, "ratio",
        "What if an SM held this many times the blocks";

    "engine.window" engine_window: u32 in 1..=1000000, "cycles",
        "The most that an SM runs ahead of the rest; never beyond the L2 round trip or the turnaround";
}
