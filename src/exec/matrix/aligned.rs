//! Instructions that are `.sync.aligned`: all 32 lanes of a group run one together.

use crate::exec::registers::{GROUP, lanes_of_group};
use crate::exec::sync::{Wait, name_lanes};
use crate::exec::{Context, LaneMask, Outcome, Pause, WarpState, Way};

/// The lanes of the group that `lane` is in.
pub(in crate::exec) fn group_of(lane: usize) -> LaneMask {
    lanes_of_group(lane / GROUP)
}

/// The lanes that are not among `lanes`, of the groups that these reach into.
#[inline]
fn absent_from(lanes: LaneMask) -> LaneMask {
    let groups = [group_of(0), group_of(GROUP)].into_iter().filter(|group| group & lanes != 0);
    groups.fold(0, |absent, group| absent | group & !lanes)
}

impl WarpState<'_> {
    /// Calls `run` with the groups whose lanes have all come, if there are any, and moves the warp on.
    #[inline]
    pub(super) fn when_aligned(
        &mut self,
        lanes: LaneMask,
        cx: &mut Context<'_>,
        run: impl FnOnce(&mut Self, LaneMask, &mut Context<'_>) -> Outcome,
    ) -> Outcome {
        if absent_from(lanes) == 0 {
            run(self, lanes, cx)?;
            return self.advance(cx);
        }
        if let Some(group) = self.come_apart(lanes, cx)? {
            run(self, group, cx)?;
            self.control.paths.unblock(group & !lanes);
            self.control.paths.reach(self.control.path.pc + 1);
        }
        self.follow(cx)
    }

    /// Sets `lanes` aside to wait for the rest of their group, or gives that if they are its last.
    #[cold]
    fn come_apart(&mut self, lanes: LaneMask, cx: &Context<'_>) -> Outcome<Option<LaneMask>> {
        self.check_can_gather(lanes, cx)?;
        let pc = self.control.path.pc;
        let path = self.control.path.lanes;
        let group = group_of(lanes.trailing_zeros() as usize);
        let own = lanes & group;
        if own != path {
            let ways = [Way::new(pc, own), Way::new(pc + u32::from(own == lanes), path & !own)];
            self.control.paths.branch(pc, &ways, Some(pc + 1));
            return Ok(None);
        }
        let is_here = |wait: &Wait| wait.pc == pc && wait.lanes & group != 0;
        let waits = &mut self.control.waits;
        if waits.iter().filter(|wait| is_here(wait)).fold(own, |all, wait| all | wait.lanes)
            == group
        {
            waits.retain(|wait| !is_here(wait));
            return Ok(Some(group));
        }
        waits.push(Wait { pc, lanes, path, has_arrived: false });
        self.control.paths.pause(pc + 1, Pause::Blocked);
        Ok(None)
    }

    /// Refuses to wait for lanes that can never come.
    fn check_can_gather(&self, lanes: LaneMask, cx: &Context<'_>) -> Outcome {
        let absent = absent_from(lanes);
        let gone = absent & !self.control.live;
        let (missing, why) = match () {
            () if gone != 0 => (gone, "which exited or never started".into()),
            () if !self.control.paths_take_turns => {
                (absent, format!("and cannot wait for them under `{}`", cx.code.config.divergence))
            }
            () => return Ok(()),
        };
        let what = format!(
            "comes to an instruction for all {GROUP} lanes without {}, {why}",
            name_lanes(missing)
        );
        let group = group_of(missing.trailing_zeros() as usize);
        Err(self.fault(cx, (lanes & group).trailing_zeros() as usize, &what))
    }
}
