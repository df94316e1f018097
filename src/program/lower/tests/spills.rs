//! How much spills, given what ptxas reports.

use super::*;
use crate::program::Space;

const VALUES: u32 = 60;

/// `form` for each of `VALUES` registers from `first` on, with its number in place of `#`.
fn each(first: u32, form: &str) -> String {
    (first..first + VALUES).map(|number| form.replace('#', &number.to_string())).collect()
}

/// Has `VALUES` live at once, in the registers from `first` on.
fn crowd(first: u32) -> String {
    each(first, "ld.volatile.u32 r#, [d1];") + &each(first, "st.volatile.u32 [d1], r#;")
}

/// The bytes that spill instructions name, and those that they go to, for a crowd.
fn spills(registers: u32, usage: Option<Usage>) -> (u64, u32) {
    let (program, lowered) =
        compile(&crowd(2), &Target { registers: Some(registers), usage, ..TARGET });
    let local = program.insts.iter().filter_map(|inst| match inst.op {
        Op::Load(access) | Op::Store(access) if access.space == Space::Local => {
            Some(access.bytes())
        }
        _ => None,
    });
    (local.sum::<u32>().into(), lowered.spill_bytes)
}

#[test]
fn nothing_spills_where_ptxas_says_so() {
    assert_eq!(spills(32, Some(Usage { registers: 32, spill_traffic: 0, frame_bytes: 0 })), (0, 0));
    assert_eq!(spills(40, Some(Usage { registers: 32, spill_traffic: 0, frame_bytes: 0 })), (0, 0));
}

#[test]
fn spills_move_the_bytes_that_ptxas_reports() {
    for spill_traffic in [8, 120, 320] {
        let usage = Usage { registers: 32, spill_traffic, frame_bytes: 0 };
        assert_eq!(spills(32, Some(usage)), (spill_traffic, spill_traffic as u32 / 2));
    }
}

#[test]
fn spills_fill_the_frame_that_ptxas_reports() {
    let usage = Usage { registers: 32, spill_traffic: 8, frame_bytes: 40 };
    assert_eq!(spills(32, Some(usage)).1, 40);
}

#[test]
fn without_a_report_each_register_less_spills_one_more_value() {
    let bytes = [72, 40, 32].map(|registers| spills(registers, None).1);
    assert_eq!((bytes[0], bytes[2] - bytes[1]), (0, 8 * 4));
    assert!(bytes[1] >= 4 * (VALUES - 40));
}

#[test]
fn loads_wait_for_their_readers_before_anything_spills() {
    let body = each(2, "ld.global.nc.u32 r#, [d1+#00];")
        + &each(2, "mad.lo.u32 r0, r0, r0, r#;")
        + "st.u32 [d1], r0;";
    assert_eq!(compile(&body, &Target { registers: Some(24), ..TARGET }).1.spill_bytes, 0);
}

#[test]
fn values_that_are_never_live_at_once_share_their_spill_space() {
    let bytes =
        |body: String| compile(&body, &Target { registers: Some(32), ..TARGET }).1.spill_bytes;
    assert_eq!(bytes(crowd(2) + &crowd(100)), bytes(crowd(2)));
}
