//! Special registers. Those that describe a warp keep their 32-lane meaning at every width.

use super::registers::{GROUP, Place};
use super::{Context, Geometry, LaneMask, WarpState, lanes_of};
use crate::program::Special;

impl WarpState<'_> {
    pub(super) fn read_special(
        &mut self,
        special: Special,
        result: Place,
        lanes: LaneMask,
        cx: &Context<'_>,
    ) {
        let code = cx.code;
        let config = &cx.code.config;
        let Geometry { grid, cluster, .. } = code.geometry;
        let first = self.first_thread(code) as usize;
        let nanoseconds = || config.nanoseconds_in(cx.cycle) as u64;
        let own_bit = |lane: usize| 1u64 << ((first + lane) % GROUP);
        let uniform = match special {
            Special::Tid(axis) => {
                let indices = &code.thread_indices[axis as usize][first..first + 2 * GROUP];
                return self.fill(result, lanes, |lane| indices[lane].into());
            }
            Special::LaneId => {
                return self.fill(result, lanes, |lane| ((first + lane) % GROUP) as u64);
            }
            Special::WarpId => {
                return self.fill(result, lanes, |lane| ((first + lane) / GROUP) as u64);
            }
            Special::LaneMaskEq => return self.fill(result, lanes, own_bit),
            Special::LaneMaskLt => return self.fill(result, lanes, |lane| own_bit(lane) - 1),
            Special::LaneMaskLe => return self.fill(result, lanes, |lane| 2 * own_bit(lane) - 1),
            Special::LaneMaskGe => {
                return self.fill(result, lanes, |lane| (1 << GROUP) - own_bit(lane));
            }
            Special::LaneMaskGt => {
                return self.fill(result, lanes, |lane| (1 << GROUP) - 2 * own_bit(lane));
            }
            Special::Ntid(axis) => code.geometry.block[axis as usize].into(),
            Special::Ctaid(axis) => cx.block.index[axis as usize].into(),
            Special::Nctaid(axis) => grid[axis as usize].into(),
            Special::ClusterId(axis) => {
                (cx.block.index[axis as usize] / cluster[axis as usize]).into()
            }
            Special::NClusterId(axis) => (grid[axis as usize] / cluster[axis as usize]).into(),
            Special::ClusterCtaid(axis) => {
                (cx.block.index[axis as usize] % cluster[axis as usize]).into()
            }
            Special::ClusterNctaid(axis) => cluster[axis as usize].into(),
            Special::ClusterRank => cx.block.rank.into(),
            Special::ClusterBlocks => code.geometry.blocks_per_cluster().into(),
            Special::IsExplicitCluster => code.geometry.is_explicit_cluster.into(),
            Special::GridWorkspace => code.grid_workspace,
            Special::GridWorkspaceHigh => code.grid_workspace >> 32,
            Special::NWarpId => config.sm_max_threads.div_ceil(GROUP as u32).into(),
            Special::WarpSize => GROUP as u64,
            Special::SmId => cx.block.sm.into(),
            Special::NSmId => config.sms.into(),
            Special::GridId => code.grid_id,
            Special::Clock => cx.cycle,
            Special::ClockHigh => cx.cycle >> 32,
            Special::GlobalTimer => nanoseconds(),
            Special::GlobalTimerHigh => nanoseconds() >> 32,
            Special::DynamicSharedBytes => code.geometry.dynamic_shared_bytes.into(),
            Special::TotalSharedBytes => {
                code.shared_bytes.next_multiple_of(config.shared_unit_bytes).into()
            }
        };
        self.fill(result, lanes, |_| uniform);
    }

    #[inline]
    fn fill(&mut self, result: Place, lanes: LaneMask, value: impl Fn(usize) -> u64) {
        if let (Place::Narrow(row), 0xffff_ffff) = (result, lanes) {
            *self.registers.narrow_mut(row, 0) = std::array::from_fn(|lane| value(lane) as u32);
        } else {
            lanes_of(lanes).for_each(|lane| self.registers.set(result, lane, value(lane)));
        }
    }
}
