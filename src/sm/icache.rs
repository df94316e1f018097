//! An SM's instruction cache. As much of a kernel as fits is taken to be there from an earlier
//! launch, so only a kernel that outgrows it is looked up. Its misses always hit L2.

use crate::config::GpuConfig;
use crate::engine::Cycle;
use crate::exec::Code;
use crate::memory::{LINE_BYTES, Lookup, Lru, Remade, Tags};
use crate::program::Pc;

const INSTRUCTION_BYTES: u32 = 16;
/// That of Volta's largest level (Jia et al., arXiv 1903.07486).
const WAYS: u32 = 8;

pub struct InstructionCache {
    tags: Tags,
    /// By frame, when its line arrives.
    arrivals: Vec<Cycle>,
    miss_latency: Cycle,
    prefetch_lines: u32,
}

fn capacity_in_lines(config: &GpuConfig) -> u32 {
    config.icache_kib * (1024 / LINE_BYTES)
}

impl InstructionCache {
    pub fn is_outgrown_by(code: &Code) -> bool {
        Self::line_of(code.kernel.program.insts.len() as Pc) >= capacity_in_lines(&code.config)
    }

    pub fn line_of(pc: Pc) -> u32 {
        pc / (LINE_BYTES / INSTRUCTION_BYTES)
    }

    pub fn new(config: &GpuConfig) -> Self {
        let mut tags = Tags::new(Remade::by(Lru::default));
        tags.empty(capacity_in_lines(config), WAYS);
        Self {
            arrivals: vec![0; tags.frames()],
            tags,
            miss_latency: config.l2_round_trip().into(),
            prefetch_lines: config.icache_prefetch_lines,
        }
    }

    /// When a warp that enters `line` at `now` has its instructions.
    pub fn fetch(&mut self, line: u32, now: Cycle) -> Cycle {
        let arrival = self.request(line, now);
        for ahead in 1..=self.prefetch_lines {
            self.request(line + ahead, now);
        }
        arrival
    }

    fn request(&mut self, line: u32, now: Cycle) -> Cycle {
        match self.tags.touch(line) {
            Ok(Lookup::Hit { frame }) => self.arrivals[frame],
            Ok(Lookup::Filled { frame, evicted: Some(_) }) => {
                self.arrivals[frame] = now + self.miss_latency;
                self.arrivals[frame]
            }
            _ => now,
        }
    }
}
