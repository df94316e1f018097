//! Each form of `tex`, `tld4` and `txq`, and what a fetch costs.

use super::probe::Probe;

/// A texture `image` over a buffer in which element `i` holds `i`.
fn image(ty: &str, keys: &str) -> String {
    format!(
        "buffers.texels = {{ type = '{ty}', len = 2048, init = 'i' }}
         textures.image = {{ buffer = 'texels', {keys} }}"
    )
}

fn probe<'a>(keys: &'a str, ty: &'a str, body: &'a str) -> Probe<'a> {
    Probe { keys, ty, body, argument: "image", ..Probe::PLAIN }
}

#[test]
fn an_integer_coordinate_picks_one_texel_or_gives_zero() {
    let pairs = image("i16", "shape = 50, channels = 2");
    probe(&pairs, "i32", "tex.1d.v4.s32.s32 {a, x, b, c}, [given, {t}], {-3};")
        .gives("(i >= 3 && i < 53) * (2 * (i - 3) + 1)");
    probe(&pairs, "i32", "tex.1d.v4.s32.s32 {_, _, a, b}|p, [given, t]; selp.b32 x, 1, 0, p;")
        .gives("1");
    let volume = image("u32", "shape = [64, 4, 8]");
    probe(&volume, "i32", "tex.3d.v4.u32.s32 {x, _, _, _}, [given, {t, 2, 5, 99}], {0, 1, -1, 0};")
        .gives("i + 64 * 3 + 256 * 4");
}

#[test]
fn a_linear_filter_of_a_ramp_is_the_ramp_at_any_level() {
    let plane = image("f32", "shape = [128, 4], filter = 'linear'");
    for (level, operands) in [("", ""), (".level", ", 3.0"), (".grad", ", {f, f}, {f, f}")] {
        let body = format!(
            "add.f32 f, f, 0.75;
             tex{level}.2d.v4.f32.f32 {{x, a, b, c}}, [given, {{f, 1.0}}]{operands}, {{1, 2}};"
        );
        probe(&plane, "f32", &body).gives("i + 1.25 + 128 * 2.5");
    }
    let volume = image("f16", "shape = [64, 4, 8], filter = 'linear', address = 'border'");
    probe(&volume, "f32", "tex.3d.v4.f32.f32 {x, a, b, c}, [given, {f, 1.0, 2.25, f}];")
        .gives("(i == 0) * 240 + (i > 0) * (i - 0.5 + 32 + 448)");
}

#[test]
fn halves_come_alone_or_in_pairs() {
    let quads = image("f32", "shape = 64, channels = 4");
    for fetch in [
        "tex.1d.v4.f16.f32 {h0, h1, h2, h3}, [given, {f}];",
        "tex.1d.v2.f16x2.f32 {a, b}, [given, {f}]; mov.b32 {h2, h3}, b;",
    ] {
        probe(&quads, "f32", &format!("{fetch} cvt.f32.f16 x, h3;")).gives("4 * i + 3");
    }
}

#[test]
fn a_gather_takes_one_channel_of_four_texels() {
    let plane = image("i32", "shape = [128, 4], channels = 2");
    let body = "add.f32 f, f, 1.0; tld4.g.2d.v4.s32.f32 {a, x, b, c}, [given, {f, 2.0}];";
    probe(&plane, "i32", body).gives("2 * (i + 1 + 2 * 128) + 1");
}

#[test]
fn a_query_answers_with_the_keys_of_the_scenario() {
    let keys = image("i16", "shape = [5, 6, 7], address = 'mirror', normalized = true");
    let queries = ["width", "height", "depth", "normalized_coords", "filter_mode", "addr_mode_1"];
    let digit = |query: &&str| format!("txq.{query}.b32 a, [given]; mad.lo.u32 x, x, 10, a;\n");
    let body: String =
        queries.iter().chain(&["channel_data_type", "array_size"]).map(digit).collect();
    probe(&keys, "i32", &body).gives("56710190");
}

#[test]
fn lanes_may_read_different_textures_and_a_texture_follows_a_swap() {
    let keys = image("i32", "shape = 64")
        + "
        buffers.other = { type = 'i32', len = 2048, init = '-i' }
        textures.second = { buffer = 'other', shape = 64 }
        buffers.handles = { type = 'u64', len = 64 }
        [[step]]\nswap = ['texels', 'other']
        [[step]]\nfill = 'handles'\nvalue = 'image * (i % 2) + second * (1 - i % 2)'";
    let body = "mad.wide.u32 d, t, 8, given; ld.global.u64 e, [d];
                tex.1d.v4.s32.s32 {x, a, b, c}, [e, {t}];";
    Probe { argument: "handles", ..probe(&keys, "i32", body) }.gives("i * (1 - 2 * (i % 2))");
}

#[test]
fn rows_start_at_the_offset_and_lie_a_pitch_apart_and_each_axis_has_its_mode() {
    let plane =
        image("i32", "shape = [8, 4], offset = 40, pitch = 64, address = ['clamp', 'border']");
    for (row, formula) in [("2.0", "10 + 2 * 16 + min(i, 7)"), ("4.0", "0")] {
        let body = format!("tex.2d.v4.s32.f32 {{x, a, b, c}}, [given, {{f, {row}}}];");
        probe(&plane, "i32", &body).gives(formula);
    }
}

#[test]
fn a_texture_reference_is_a_variable_that_holds_a_handle() {
    let unbound = image("i32", "shape = 64");
    let bound =
        format!("{unbound}\nbuffers.name = {{ type = 'u64', symbol = 'old', init = ['image'] }}");
    let body = "tex.1d.v4.s32.s32 {x, a, b, c}, [old, {t}];";
    let fetch = |keys| Probe { outside: ".global .texref old;", ..probe(keys, "i32", body) };
    fetch(&bound).gives("i");
    fetch(&unbound).faults("none is bound there");
}

#[test]
fn a_texture_serves_once_its_buffer_is_allocated() {
    let keys = image("i32", "shape = 64") + "\n[[step]]\nallocate = 'texels'";
    probe(&keys, "i32", "tex.1d.v4.s32.s32 {x, a, b, c}, [given, {t}];").gives("i");
}

#[test]
fn a_texture_that_cannot_be_as_written_is_refused() {
    for (keys, words) in [
        ("shape = 4, offset = 9000", "its offset is 9000"),
        ("shape = [4, 4], pitch = 8", "less than a row's 16"),
        ("shape = 4, address = []", "expected one mode"),
        ("shape = 4, handle = 2", "gets handle 1"),
    ] {
        probe(&image("i32", keys), "i32", "").desk("0").expect(2, "check k.toml").says(words);
    }
}

#[test]
fn a_fetch_that_does_not_suit_its_texture_is_a_fault() {
    let line = image("f32", "shape = 64");
    for (fetch, words) in [
        ("1d.v4.f32.s32 {x, a, b, c}, [e, {t}]", "none has that handle"),
        ("1d.v4.f32.s32 {x, a, b, c}, [out, {t}]", "none is bound there"),
        ("2d.v4.f32.s32 {x, a, b, c}, [given, {t, t}]", "a 2D fetch from a 1D texture"),
        ("1d.v4.s32.s32 {x, a, b, c}, [given, {t}]", "`.s32` from a texture that gives floats"),
        ("1d.v4.f32.s32 {x, a, b, c}, [given, {t}], {t}", "by 8 texels"),
    ] {
        probe(&line, "f32", &format!("mov.u64 e, 99; tex.{fetch};")).faults(words);
    }
}

#[test]
fn what_is_not_modelled_is_refused_by_name() {
    for (fetch, words) in [
        ("a1d.v4.f32.f32 {x, a, b, c}, [given, {t, f}]", "layered textures"),
        ("cube.v4.f32.f32 {x, a, b, c}, [given, {f, f, f, f}]", "cube textures"),
        ("2dms.v4.f32.s32 {x, a, b, c}, [given, {t, t, t, t}]", "multisample textures"),
        ("1d.v4.f32.f32 {x, a, b, c}, [given, {f}], f", "depth textures"),
        ("2d.v4.f32.f32 {x, a, b, c}, [given, {f, f}], {t, t}, f", "depth textures"),
        ("1d.v4.f32.f32 {x, a, b, c}, [given, e, {f}]", "sampler references"),
    ] {
        let body = &format!("tex.{fetch};");
        Probe { body, ..Probe::PLAIN }.is_refused(words);
    }
}

/// Each fetch depends on the one before; the first misses and the rest hit.
fn chain(fetches: usize, keys: &str) -> super::Csv {
    let body = "mov.u32 x, t;".to_owned()
        + &"tex.1d.v4.s32.s32 {x, a, b, c}, [given, {x}];".repeat(fetches);
    probe(&format!("{keys}\n{}", image("i32", "shape = 64")), "i32", &body).results("i")
}

#[test]
fn a_fetch_goes_through_l1_and_adds_its_latency_to_a_hit_and_to_a_miss() {
    let results = chain(4, "sweep.'gpu.texture.latency' = [50, 1050]");
    let cycles = results.numbers("cycles");
    assert!((cycles[1] - cycles[0] - 4000.0).abs() < 20.0, "{cycles:?}");
    assert_eq!(results.numbers("l1_hit_rate"), [0.75; 2]);
    assert_eq!(results.numbers("dram_read_bytes"), [256.0; 2]);
}

#[test]
fn independent_fetches_overlap_and_come_at_the_rate_of_the_texture_lanes() {
    let keys = image("i32", "shape = 2048") + "\nsweep.'gpu.texture.lanes' = [1, 2]";
    let fetch = |n: i32| {
        format!(
            "{{ .reg .b32 v; tex.1d.v4.s32.s32 {{v, _, _, _}}, [given, {{{n}}}]; add.s32 x, x, v; }}"
        )
    };
    let body: String = (0..8).map(fetch).collect();
    let keys = keys + "\nset.gpu.ideal.memory = true";
    let cycles = probe(&keys, "i32", &body).results("28").numbers("cycles");
    // Of two warps' 16 fetches, 15 wait for the one before: 32 cycles each, or 16.
    assert!((cycles[0] - cycles[1] - 15.0 * 16.0).abs() <= 32.0, "{cycles:?}");
}
