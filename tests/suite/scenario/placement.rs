//! Buffers that have an address, come and go, or are filled in parts.

use super::probe::Probe;
use super::{Desk, IDLE};

const HIGH: &str = "address = '1 << 45', physical = 0";

/// A desk with `k.ptx`, whose kernel adds the variable `amount` to the word at its argument.
fn desk() -> Desk {
    let desk = Desk::new();
    let ptx = ".version 8.8\n.target sm_80\n.address_size 64
        .global .u32 amount = 1;
        .global .u64 other = generic(amount);
        .visible .entry add(.param .u64 word) {
            .reg .b64 at, from; .reg .b32 a, b;
            ld.param.u64 at, [word]; ld.global.u64 from, [other];
            ld.global.u32 a, [at]; ld.u32 b, [from]; add.u32 a, a, b; st.global.u32 [at], a;
        }";
    ["k.ptx", "twin.ptx"].iter().for_each(|file| desk.write(file, ptx));
    desk
}

fn add(argument: &str) -> String {
    format!("{{ file = 'k.ptx', grid = 1, block = 1, args = ['{argument}'] }}")
}

#[track_caller]
fn refuses(text: &str, words: &str) {
    let desk = desk();
    desk.write("own.toml", &format!("gpu = 'a100'\n{text}"));
    desk.expect(2, "check own.toml").says("own.toml:").says(words);
}

#[test]
fn a_kernel_finds_a_buffer_and_a_variable_at_their_addresses() {
    let (first, second) = (add("1 << 45"), add("(1 << 44) + 8"));
    desk().run_text(0, &format!(
        "buffers.x = {{ type = 'u32', len = 1, expect = 1, {HIGH} }}
         buffers.v = {{ type = 'u32', symbol = 'amount', expect = 2, address = '(1 << 44) + 8', physical = 520 }}
         step = [{first}, {second}]"
    ));
}

#[test]
fn a_symbol_file_tells_two_copies_of_a_module_apart() {
    let (own, twin) = (add("x"), add("x").replace("k.ptx", "twin.ptx"));
    desk().run_text(0, &format!(
        "buffers.x = {{ type = 'u32', len = 1, expect = 430 }}
         buffers.a = {{ type = 'u32', symbol = 'amount', symbol_file = 'k.ptx', init = 30 }}
         buffers.b = {{ type = 'u32', symbol = 'amount', symbol_file = 'twin.ptx', init = 400, {HIGH} }}
         step = [{own}, {twin}]"
    ));
}

#[test]
fn a_buffer_that_is_freed_gives_back_its_place_and_starts_anew() {
    let (launch, rounds) = (add("x"), 400);
    desk().run_text(
        0,
        &format!(
            "buffers.x = {{ type = 'u32', len = '64 << 20', {HIGH} }}
         buffers.v = {{ type = 'u32', symbol = 'amount' }}
         buffers.sum = {{ type = 'u32', len = 1, expect = '2 * {rounds}' }}
         [[step]]\nrepeat = {rounds}
         body = [{{ allocate = ['x', 'v'] }}, {{ fill = 'v', value = 'v[0] + 1' }}, {launch},
                 {{ fill = 'sum', value = 'sum[0] + x[0]' }}, {{ free = ['x', 'v'] }}]"
        ),
    );
}

#[test]
fn the_card_must_reach_the_highest_physical_address_but_for_the_hosts_memory() {
    let results = desk().run_text(
        1,
        &format!(
            "{IDLE}sweep.gib = [39, 100, 384]
         buffers.x = {{ type = 'u8', len = 8, address = '1 << 45', physical = 'gib << 30' }}"
        ),
    );
    assert_eq!(results.column("status"), ["ok", "invalid", "ok"]);
}

#[test]
fn a_kernel_that_touches_a_freed_buffer_faults() {
    let text = format!(
        "buffers.x = {{ type = 'u32', len = 1, {HIGH} }}\nstep = [{{ free = 'x' }}, {}]",
        add("1 << 45")
    );
    assert!(desk().run_text(1, &text).column("error")[0].contains("`x`, which has been freed"));
}

#[test]
fn a_use_that_only_the_run_finds_too_late_ends_its_point() {
    for step in
        ["free = 'x'", "fill = 'x', value = 1", "to_host = 'x'", "fill = 'n', value = 'x[0]'"]
    {
        let results = desk().run_text(
            1,
            &format!(
            "buffers = {{ x = {{ type = 'u32', len = 1 }}, n = {{ type = 'u32', init = [1] }} }}
             step = [{{ free = 'x', repeat = 'n[0]' }}, {{ {step} }}]"
        ),
        );
        assert!(results.column("error")[0].contains("`x` does not exist"), "{step}");
    }
}

#[test]
fn a_buffer_that_is_misused_is_refused_before_the_run() {
    let (launch, of_y) = (add("x"), add("y"));
    let buffers = format!(
        "buffers.x = {{ type = 'u32', len = 4, {HIGH} }}\nbuffers.y = {{ type = 'u32', len = 4 }}"
    );
    for (steps, words) in [
        (format!("{launch}, {{ allocate = 'x' }}"), "`x` does not exist"),
        ("{ free = 'x', repeat = 2 }".into(), "`x` does not exist"),
        (format!("{{ repeat = 9, body = [{{ allocate = 'y' }}, {of_y}] }}"), "`y` exists already"),
        ("{ swap = ['x', 'y'] }, { free = 'y' }".into(), "cannot be swapped"),
        ("{ fill = 'x', offset = 2, value = 1 }".into(), "a multiple of 4"),
        ("{ fill = 'x', offset = 12, value = [1, 2] }".into(), "up to byte 20"),
        ("{ fill = 'x', len = 3, value = [1, 2] }".into(), "2 values are given for 3"),
        ("{ fill = 'x', value = 1, value_file = 'x.npy' }".into(), "not both"),
        ("{ fill = 'x', value_file = 'none.npy' }".into(), "cannot read"),
        ("{ flush = 'l2', offset = 4 }".into(), "goes with `fill`"),
    ] {
        refuses(&format!("{buffers}\nstep = [{steps}]"), words);
    }
    let twin = launch.replace("k.ptx", "twin.ptx");
    for (keys, step, words) in [
        ("len = 1, address = 4096".into(), "", "go together"),
        ("len = 1, address = 0, physical = 0".into(), "", "no global address"),
        ("len = 1, address = '(1 << 45) + 12', physical = 12".into(), "", "`z` overlaps `x`"),
        ("len = 1, expect = 0".into(), "{ free = 'z' },", "come after the last step"),
        ("len = 1, symbol_file = 'k.ptx'".into(), "", "needs `symbol`"),
        ("symbol = 'amount', symbol_file = 'third.ptx'".into(), "", "no step that runs"),
        (format!("symbol = 'amount', {HIGH}"), "", "several files"),
        ("symbol = 'amount'".into(), "{ free = 'z' },", "`z` does not exist"),
        (
            "symbol = 'amount' }\nbuffers.w = { type = 'u8', symbol = 'other'".into(),
            "{ allocate = 'z' },",
            "without `w`",
        ),
        (
            "symbol = 'amount' }\nbuffers.w = { type = 'u8', symbol = 'amount'".into(),
            "{ free = 'z' },",
            "the same variable",
        ),
    ] {
        let steps = format!("step = [{step} {launch}, {twin}]");
        refuses(&format!("{buffers}\nbuffers.z = {{ type = 'u32', {keys} }}\n{steps}"), words);
    }
}

#[test]
fn a_fill_writes_its_part_alone_and_its_file_is_an_input() {
    let desk = desk();
    let save = |values: &str| {
        desk.run_text(
            0,
            &format!("{IDLE}buffers.x = {{ type = 'u16', init = {values}, save = 'x.npy' }}"),
        );
    };
    desk.write(
        "study.toml",
        "gpu = 'a100'
         buffers.x = { type = 'u16', len = 8, init = 9 }
         step = [{ fill = 'x', offset = 2, value_file = 'x.npy' }, { fill = 'x', len = 1, value = 4 },
                 { fill = 'x', offset = 12, value = 'i' }, { fill = 'x', offset = 8, value = [7] }]
         [metrics]
         low = 'x[0] * 1000 + x[1] * 100 + x[2] * 10 + x[3]'
         high = 'x[4] * 1000 + x[5] * 100 + x[6] * 10 + x[7]'",
    );
    for (values, simulated, low) in
        [("[1, 2]", 1, 4129.0), ("[1, 2]", 0, 4129.0), ("[3, 2]", 1, 4329.0)]
    {
        save(values);
        assert_eq!(desk.simulated("study.toml --resume"), simulated);
        let results = desk.csv("results/study/results.csv");
        assert_eq!([results.numbers("low"), results.numbers("high")], [[low], [7901.0]]);
    }
}

#[test]
fn a_functional_launch_gives_its_values_and_stays_out_of_the_totals() {
    let (desk, timed) = (desk(), add("x"));
    let untimed = timed.replace("grid", "functional = true, grid");
    let run = |steps: String, sum: u32| {
        let text =
            format!("buffers.x = {{ type = 'u32', len = 1, expect = {sum} }}\nstep = [{steps}]");
        let results = desk.run_text(0, &text);
        ["cycles", "warp_instructions"].map(|name| results.column(name).to_vec())
    };
    assert_eq!(run(timed.clone(), 1), run(format!("{untimed}, {timed}, {untimed}"), 3));
    desk.expect(0, "explain own.toml");
    run(untimed, 1);
    desk.expect(2, "explain own.toml").says("launch");
}

#[test]
fn what_ptxas_reported_limits_the_blocks_of_an_sm() {
    let results = desk().run_text(
        1,
        "buffers.x = { type = 'u32', len = 1 }
         sweep.registers = [32, 128, 5000000000]
         sweep.bytes = [0, 5000000000]
         [[step]]\nfile = 'k.ptx'\ngrid = 1\nblock = 256\nargs = ['x']
         ptxas = { registers = 'registers', spill_bytes = 'bytes', frame_bytes = 'bytes' }",
    );
    assert_eq!([&results.column("occupancy")[0], &results.column("occupancy")[2]], ["1", "0.25"]);
    assert!(results.column("error").iter().all(|error| !error.contains("panicked")));
}

#[test]
fn slack_gives_zeros_for_loads_just_outside_a_buffer_and_warns_once_for_a_line() {
    let keys = "buffers.ones = { type = 'i32', len = 60, init = 1 }\nset.gpu.slack_bytes = 64";
    let at = "mad.wide.u32 d, t, 4, given;";
    let load = Probe {
        keys,
        argument: "ones",
        body: &format!("{at} ld.global.u32 x, [d];"),
        ..Probe::PLAIN
    };
    load.gives("i < 60");
    let desk = load.desk("i < 56");
    desk.edit("k.toml", "'ones']", "'ones + 8 * iter']\nrepeat = 3");
    assert_eq!(desk.expect(0, "run k.toml").stderr.matches("it gets zeros").count(), 1);
    Probe { body: &format!("{at} st.global.u32 [d], t;"), ..load }
        .faults("offset 240 of buffer `ones`");
    Probe { keys: &keys.replace("= 64", "= 0"), ..load }.faults("offset 240 of buffer `ones`");
}
