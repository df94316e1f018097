//! How many blocks an SM holds, by the rules of NVIDIA's occupancy calculator.

use super::GpuConfig;

/// What one block takes from an SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockNeeds {
    pub threads: u32,
    /// For each thread.
    pub registers: u32,
    pub shared_bytes: u64,
    pub barriers: u32,
}

/// A resource of an SM that can run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limiter {
    Warps,
    Registers,
    Shared,
    Blocks,
    Barriers,
}

impl Limiter {
    pub const ALL: [Self; 5] =
        [Self::Warps, Self::Registers, Self::Shared, Self::Blocks, Self::Barriers];

    pub fn name(self) -> &'static str {
        ["warps", "registers", "shared", "blocks", "barriers"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// The blocks that each [`Limiter`] allows; `u32::MAX` for one that the block does not use.
    pub allowed: [u32; 5],
    pub warps_per_block: u32,
    /// A block's shared memory as allocated, with the system's part.
    pub shared_per_block: u64,
}

impl Occupancy {
    pub fn of(config: &GpuConfig, needs: BlockNeeds) -> Self {
        let warps_per_block = needs.threads.div_ceil(config.warp_size).max(1);
        let fits = needs.threads <= config.sm_max_block_threads;
        let by_warps = if fits { config.max_warps() / warps_per_block } else { 0 };

        let by_registers = if needs.registers > config.sm_max_thread_registers {
            0
        } else {
            let per_warp =
                needs.registers.next_multiple_of(config.sm_register_unit) * config.warp_size;
            let per_scheduler = (config.sm_registers / config.schedulers()).checked_div(per_warp);
            per_scheduler.map_or(u32::MAX, |warps| warps * config.schedulers() / warps_per_block)
        };

        let asked = needs.shared_bytes.min(1 << 40) + u64::from(config.shared_reserved_bytes);
        let shared_per_block = asked.next_multiple_of(config.shared_unit_bytes.into());
        let by_shared = (u64::from(config.shared_max_kib) * 1024).checked_div(shared_per_block);
        let by_shared = by_shared.map_or(u32::MAX, |blocks| blocks as u32);

        // Every block slot comes with a barrier, so one is never what runs out.
        let by_barriers = match (config.sm_barriers, needs.barriers) {
            (0, _) | (_, 0 | 1) => u32::MAX,
            (available, each) => available / each,
        };

        let allowed = [by_warps, by_registers, by_shared, config.sm_max_blocks, by_barriers];
        Self { allowed, warps_per_block, shared_per_block }
    }

    pub fn blocks_per_sm(&self) -> u32 {
        self.allowed.into_iter().fold(u32::MAX, u32::min)
    }

    pub fn warps_per_sm(&self) -> u32 {
        self.blocks_per_sm() * self.warps_per_block
    }

    /// Resident warps over the most that an SM holds.
    pub fn share(&self, config: &GpuConfig) -> f64 {
        f64::from(self.warps_per_sm()) / f64::from(config.max_warps())
    }

    /// Every resource that allows no more blocks than fit.
    pub fn limiters(&self) -> impl Iterator<Item = Limiter> + '_ {
        Limiter::ALL.into_iter().filter(|&by| self.allowed[by as usize] == self.blocks_per_sm())
    }
}

impl BlockNeeds {
    /// Why `limiter` lets not even one block fit, and what to change.
    pub fn why_none_fits(self, config: &GpuConfig, limiter: Limiter) -> String {
        let Self { threads, registers, shared_bytes, barriers } = self;
        let problem = match limiter {
            Limiter::Registers if registers > config.sm_max_thread_registers => {
                format!(
                    "{registers} registers a thread is over the limit of {}",
                    config.sm_max_thread_registers
                )
            }
            Limiter::Registers => {
                format!(
                    "{threads} threads of {registers} registers do not fit the {} registers of an SM",
                    config.sm_registers
                )
            }
            Limiter::Shared => format!(
                "{shared_bytes} bytes of shared memory, and {} for the system, do not fit the {} KiB of an SM",
                config.shared_reserved_bytes, config.shared_max_kib
            ),
            Limiter::Barriers => {
                format!("{barriers} barriers do not fit the {} of an SM", config.sm_barriers)
            }
            Limiter::Warps | Limiter::Blocks => {
                let limit = config.sm_max_block_threads.min(config.sm_max_threads);
                format!("a block of {threads} threads is over the limit of {limit}")
            }
        };
        let remedy = self.remedy(config, limiter, 1);
        format!("{problem}; {}", remedy.as_deref().unwrap_or("use smaller blocks or a larger GPU"))
    }

    /// What to change so that `limiter` lets `blocks` fit, as a clause; `None` if nothing will do.
    pub fn remedy(self, config: &GpuConfig, limiter: Limiter, blocks: u32) -> Option<String> {
        let allows = |needs| Occupancy::of(config, needs).allowed[limiter as usize] >= blocks;
        match limiter {
            Limiter::Registers => (1..self.registers.min(config.sm_max_thread_registers + 1))
                .rfind(|&registers| allows(Self { registers, ..self }))
                .map(|registers| format!("use at most {registers} registers a thread")),
            Limiter::Shared => {
                let share = u64::from(config.shared_max_kib * 1024 / blocks);
                let whole_units = share - share % u64::from(config.shared_unit_bytes);
                let bytes = whole_units.checked_sub(config.shared_reserved_bytes.into())?;
                Some(format!("use at most {bytes} bytes of shared memory a block"))
            }
            Limiter::Warps => (1..=config.sm_max_block_threads)
                .rfind(|&threads| allows(Self { threads, ..self }))
                .map(|threads| format!("use at most {threads} threads a block")),
            Limiter::Barriers => (1..self.barriers)
                .rfind(|&barriers| allows(Self { barriers, ..self }))
                .map(|barriers| format!("use barrier numbers below {barriers}")),
            Limiter::Blocks => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn fit(gpu: &str, threads: u32, registers: u32, shared_bytes: u64) -> (u32, Vec<&'static str>) {
        let config = GpuConfig::load(gpu, Path::new("")).unwrap();
        let occupancy =
            Occupancy::of(&config, BlockNeeds { threads, registers, shared_bytes, barriers: 1 });
        (occupancy.blocks_per_sm(), occupancy.limiters().map(Limiter::name).collect())
    }

    #[test]
    fn the_answers_are_those_of_nvidias_calculator() {
        assert_eq!(fit("v100", 1, 8, 0), (32, vec!["blocks"]));
        assert_eq!(fit("v100", 1, 8, 49152), (2, vec!["shared"]));
        assert_eq!(fit("v100", 1, 8, 49153), (1, vec!["shared"]));
        assert_eq!(fit("v100", 1032, 24, 83121), (0, vec!["warps"]));
        assert_eq!(fit("a100", 288, 200, 0), (0, vec!["registers"]));
        assert_eq!(fit("rtx4090", 128, 53, 101377), (0, vec!["shared"]));
    }

    #[test]
    fn a_remedy_is_the_largest_value_that_fits() {
        let config = GpuConfig::load("a100", Path::new("")).unwrap();
        let needs = BlockNeeds { threads: 256, registers: 70, shared_bytes: 60000, barriers: 1 };
        assert!(needs.remedy(&config, Limiter::Registers, 4).unwrap().contains(" 64 "));
        assert!(needs.remedy(&config, Limiter::Shared, 4).unwrap().contains(" 40960 "));
        assert_eq!((fit("a100", 256, 64, 40960).0, fit("a100", 256, 64, 40961).0), (4, 3));
    }
}
