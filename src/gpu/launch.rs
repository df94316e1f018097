//! A launch, and the checks that it fits the GPU.

use super::{Failure, FailureKind, Kernel, clusters};
use crate::config::{BlockNeeds, GpuConfig, Limiter, Occupancy};
use crate::exec::{Cause, Geometry};
use crate::program::address::{BANK_NCTAID, BANK_NTID, BANK_PARAMS};
use crate::program::plain_name;

/// CUDA's limits (CUDA Programming Guide).
pub const MAX_GRID: [u64; 3] = [(1 << 31) - 1, 65535, 65535];
pub const MAX_BLOCK: [u64; 3] = [1024, 1024, 64];
const MAX_LOCAL_BYTES: u32 = 512 << 10;

/// One launch of a kernel.
#[derive(Clone, Debug, Default, Hash)]
#[non_exhaustive]
pub struct Launch {
    /// Blocks along x, y and z.
    pub grid: [u64; 3],
    /// Threads along x, y and z.
    pub block: [u64; 3],
    /// The little-endian bytes of each parameter.
    pub arguments: Vec<Vec<u8>>,
    /// Dynamic shared memory for each block.
    pub shared_bytes: u64,
    /// A cap on the blocks that an SM holds, below what its resources allow.
    pub max_blocks_per_sm: Option<u32>,
    /// The blocks of a cluster along x, y and z; `None` for what the kernel requires, or one.
    pub cluster: Option<[u64; 3]>,
    /// Whether all its blocks are resident at once, as `grid.sync()` needs.
    pub cooperative: bool,
    /// Whether it runs for its values alone, on a GPU that times others.
    pub(crate) functional: bool,
}

/// A launch that fits.
pub(crate) struct Plan {
    pub geometry: Geometry,
    pub needs: BlockNeeds,
    pub occupancy: Occupancy,
    /// The blocks that the whole GPU holds, in whole clusters.
    pub most_resident: u32,
    /// What shared memory leaves of L1. The launch's own cap on blocks does not change it.
    pub l1_bytes: u32,
}

fn invalid<T>(message: String) -> Result<T, Failure> {
    Err(Failure::new(FailureKind::Invalid, message))
}

fn invalid_because<T>(cause: Cause, message: String) -> Result<T, Failure> {
    invalid(message).map_err(|failure| failure.because(cause))
}

impl Launch {
    /// A launch with no arguments yet.
    pub fn new(grid: [u64; 3], block: [u64; 3]) -> Self {
        Self { grid, block, ..Self::default() }
    }

    /// Adds the next argument, as in `.argument(n.to_le_bytes())`.
    #[must_use]
    pub fn argument(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.arguments.push(bytes.into());
        self
    }

    pub(crate) fn plan(&self, kernel: &Kernel, config: &GpuConfig) -> Result<Plan, Failure> {
        self.check_shape(kernel, config)?;
        self.check_arguments(kernel)?;
        let [grid, block] = [self.grid, self.block].map(|extent| extent.map(|n| n as u32));
        let needs = kernel.needs(config, block.iter().product(), self.shared_bytes);
        let mut occupancy = Occupancy::of(config, needs);
        if let Some(limiter) =
            occupancy.limiters().next().filter(|_| occupancy.blocks_per_sm() == 0)
        {
            let why = needs.why_none_fits(config, limiter);
            return match limiter {
                Limiter::Registers | Limiter::Barriers => invalid_because(Cause::Resources, why),
                _ => invalid(why),
            };
        }
        let l1_bytes =
            config.l1_bytes(occupancy.shared_per_block * u64::from(occupancy.blocks_per_sm()));
        match self.max_blocks_per_sm {
            Some(0) => return invalid("`max_blocks_per_sm` is 0; it must be at least 1".into()),
            Some(cap) => {
                occupancy.allowed[Limiter::Blocks as usize] = cap.min(config.sm_max_blocks)
            }
            None => {}
        }
        let geometry = Geometry {
            grid,
            block,
            cluster: clusters::shape(self.cluster, self.grid, kernel.entry(), config)
                .or_else(|why| invalid_because(Cause::Cluster, why))?,
            is_explicit_cluster: self.cluster.is_some()
                || kernel.entry().required_cluster.is_some(),
            dynamic_shared_bytes: self.shared_bytes as u32,
        };
        let most_resident = self.most_resident(&geometry, occupancy.blocks_per_sm(), config)?;
        Ok(Plan { geometry, needs, occupancy, most_resident, l1_bytes })
    }

    /// Refuses a launch whose clusters, or whose cooperating blocks, cannot all be resident.
    fn most_resident(
        &self,
        geometry: &Geometry,
        blocks_per_sm: u32,
        config: &GpuConfig,
    ) -> Result<u32, Failure> {
        let size = geometry.blocks_per_cluster();
        let most = clusters::most_resident(config, blocks_per_sm, size);
        if most == 0 {
            return invalid_because(
                Cause::Cluster,
                format!(
                    "no GPC holds a cluster of {size} blocks, at {blocks_per_sm} on an SM; use smaller \
                 clusters or blocks, or raise `gpu.sms` or `gpu.cluster.gpc_sms`"
                ),
            );
        }
        if self.cooperative && geometry.blocks() > most.into() {
            return invalid_because(
                Cause::Cooperation,
                format!(
                    "a cooperative launch of {} blocks is over the {most} that the GPU holds at once, at \
                 {blocks_per_sm} on an SM; use a smaller grid, and a loop in the kernel",
                    geometry.blocks()
                ),
            );
        }
        Ok(most)
    }

    fn check_shape(&self, kernel: &Kernel, config: &GpuConfig) -> Result<(), Failure> {
        let threads = self.block.into_iter().fold(1, u64::saturating_mul);
        let limit = config.sm_max_block_threads;
        if threads > limit.into() {
            return invalid(format!(
                "a block of {threads} threads is over the limit of {limit}; use smaller blocks"
            ));
        }
        for (name, extent, limits) in
            [("grid", self.grid, MAX_GRID), ("block", self.block, MAX_BLOCK)]
        {
            for ((size, limit), axis) in extent.into_iter().zip(limits).zip(["x", "y", "z"]) {
                if !(1..=limit).contains(&size) {
                    return invalid(format!(
                        "the {name}'s {axis} is {size}; it must be from 1 to {limit}"
                    ));
                }
            }
        }
        let entry = kernel.entry();
        if let Some(limit) = entry.max_threads.filter(|&limit| threads > limit.into()) {
            return invalid(format!(
                "a block of {threads} threads is over the kernel's `.maxntid` of {limit}"
            ));
        }
        if let Some(required) =
            entry.required_block.filter(|block| block.map(u64::from) != self.block)
        {
            return invalid(format!(
                "the block is {:?}, but the kernel's `.reqntid` is {required:?}",
                self.block
            ));
        }
        let local = kernel.program().functions[0].signature.frame_bytes;
        if local > MAX_LOCAL_BYTES {
            return invalid(format!(
                "{local} bytes of local memory a thread is over the limit of {MAX_LOCAL_BYTES}"
            ));
        }
        Ok(())
    }

    fn check_arguments(&self, kernel: &Kernel) -> Result<(), Failure> {
        let (name, parameters) = (plain_name(&kernel.entry().name), &kernel.entry().parameters);
        if parameters.len() != self.arguments.len() {
            return invalid(format!(
                "`{name}` takes {} arguments, not {}",
                parameters.len(),
                self.arguments.len()
            ));
        }
        match parameters
            .iter()
            .zip(&self.arguments)
            .find(|(wanted, given)| wanted.bytes as usize != given.len())
        {
            Some((wanted, given)) => invalid(format!(
                "`{}` takes {} bytes, not {}",
                wanted.name,
                wanted.bytes,
                given.len()
            )),
            None => Ok(()),
        }
    }

    /// The launch's constant bank: its shape, then its arguments.
    pub(super) fn bank(&self, kernel: &Kernel) -> Vec<u8> {
        let mut bank = vec![0; BANK_PARAMS as usize];
        let mut put = |offset: u32, bytes: &[u8]| {
            let end = offset as usize + bytes.len();
            bank.resize(bank.len().max(end), 0);
            bank[offset as usize..end].copy_from_slice(bytes);
        };
        for (offset, extent) in [(BANK_NTID, self.block), (BANK_NCTAID, self.grid)] {
            put(offset, extent.map(|n| (n as u32).to_le_bytes()).as_flattened());
        }
        kernel
            .entry()
            .parameters
            .iter()
            .zip(&self.arguments)
            .for_each(|(parameter, bytes)| put(parameter.offset, bytes));
        bank
    }
}
