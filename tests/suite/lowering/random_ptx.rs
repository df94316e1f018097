//! Random kernels, rich in the patterns that lowering rewrites. They are free of races and of
//! undefined values, so every way of running one must leave the same bytes in `out`.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// The bytes of `out` that each thread has to itself.
pub const BYTES_PER_THREAD: usize = 256;
pub const THREADS: usize = 40;
/// The size of `in`.
pub const INPUT_BYTES: usize = 1024;

/// In a pattern, `$r` reads a 32-bit register and `$R` writes one; `$d`, `$f`, `$h` and `$p` are
/// 64-bit, floating-point, 16-bit and predicate registers. `$1` is the first one written. `$i` is a
/// constant, `$x` that or `$r`, `$s` a shift, `$o` an offset, and `(a|b)` a choice.
const PATTERNS: &[&str] = &[
    "(add|sub|mul.lo|mul.hi|min|max|div|rem).(s32|u32) $R, $x, $x",
    "(add|sub|mul.lo|mul.hi|min|div).(s64|u64) $D, $d, ($d|$i)",
    "(add|mul.lo|max).(s16|u16) $H, $h, ($h|3); cvt.(u32.u16|s32.s16|s32.s8) $R, $1",
    "add.sat.s32 $R, $r, $i; add.s32 $R, $1, $i",
    "mad.(lo|hi).(s32|u32) $R, $x, $x, $x",
    "mad.wide.(s32|u32) $D, $x, $x, ($d|0)",
    "mov.b32 $R, $x",
    "mov.b32 $R, $r; mov.b32 $R, $r; mov.b32 $R, $1",
    "mov.b64 $D, ($d|$i)",
    "mov.b16 $H, ($h|-2)",
    "mov.pred $P, ($p|0|1)",
    "mov.u32 $R, (%tid.x|%ntid.x|%nctaid.y|%ctaid.x)",
    "ld.param.(u32|s16|u8|s8) $R, [n]",
    "ld.param.(s32|u32) $D, [n]",
    "mov.b64 $D, {$r, $r}",
    "mov.b64 {%r0, %r1}, $d",
    "cvt.(s64.s32|u64.u32) $D, $r; cvt.u32.u64 $R, $1",
    "cvt.(u32.u64|s32.s64|sat.s32.s64) $R, $d",
    "cvt.u16.u32 $H, $r",
    "add.s32 $R, $r, $x; (add|sub).s32 $R, $1, $x",
    "mul.(lo|hi).(s32|u32) $R, $r, $x; (add|sub).s32 $R, ($1, $x|$x, $1)",
    "mul.wide.(s32|u32) $D, $r, $x; add.s64 $D, ($1, $d|$d, $1)",
    "shl.b32 $R, $r, $s; add.s32 $R, $x, $1",
    "cvt.(s64.s32|u64.u32) $D, $r; shl.b64 $D, $1, $s; add.s64 $D, $d, $2",
    "cvt.(s64.s32|u64.u32) $D, $r; add.s64 $D, $d, $1",
    "(shr.u32|shr.s32|shl.b32) $R, $x, ($s|$r)",
    "(and|or|xor).b32 $R, $x, $x; (and|or|xor).b32 $R, $x, $1; not.b32 $R, $2",
    "not.b32 $R, $r; lop3.b32 $R, $1, $x, $1, (0x96|0xca|0x1b)",
    "(and|or|xor).b64 $D, $d, ($d|$i)",
    "(popc|clz|brev).b32 $R, $x",
    "bfi.b32 $R, $r, $r, $s, ($s|$r)",
    "add.cc.u32 $R, $x, $x; addc.cc.u32 $R, $x, $x; addc.u32 $R, $x, 0",
    "sub.cc.u32 $R, $x, $x; subc.u32 $R, $x, $x",
    "mad.lo.cc.u32 $R, $r, $x, $r; madc.hi.u32 $R, $r, $r, 0",
    "setp.(lt|le|eq|ne|gt|ge).(s32|u32) $P, $x, $x",
    "setp.lt.s32 %p0|%p1, $r, $x",
    "setp.(lt|ne).s64 $P, $d, $d; (and|or|xor).pred $P, $1, $p",
    "setp.(lt|geu|eq|num).f32 $P, $f, $f; not.pred $P, $1; (and|or).pred $P, $p, $2",
    "(and|or|xor).pred $P, $p, ($p|1|0); (and|or|xor).pred $P, $1, $p",
    "selp.b32 $R, $i, $i, $p; setp.(eq|ne|lt).s32 $P, $1, $i",
    "selp.b32 $R, $x, $x, $p",
    "selp.b64 $D, $d, $i, $p",
    "mul.f32 $F, $f, $f; (add|sub|div.rn|min).f32 $F, $1, ($f|0f3fc00000)",
    "mul.f32 $F, $f, ($f|0f3eaaaaab); (add|sub).f32 $F, ($1, $f|$f, $1|$1, $1)",
    "mul.f32 $F, $f, $f; (neg|mov).f32 $F, $1; (add|sub|add.sat).f32 $F, $f, $2; sub.f32 $F, $1, $f",
    "mul.f32 $F, $f, $f; mul.f32 $F, $f, $f; (add|sub|add.rn|add.ftz).f32 $F, $1, $2",
    "mul.f64 $D, $d, $d; (add|sub).f64 $D, ($1, $d|$d, $1)",
    "mul.f16x2 $R, $r, $r; (add|sub).f16x2 $R, ($1, $r|$r, $1)",
    "(neg|abs|abs.ftz).f32 $F, $f; (neg|abs).f32 $F, $1; (mul|max|div.rn).f32 $F, ($2, $1|$f, $2)",
    "(neg|abs).f64 $D, $d; (add|min|div.rn).f64 $D, $1, $d; (sqrt|rcp).rn.f64 $D, $2",
    "neg.s32 $R, $r; add.s32 $R, $x, $1",
    "mov.b64 $D, {$r, $r}; (add.f64|mul.lo.u64|xor.b64) $D, ($1, $1|$d, $1)",
    "mov.b64 $D, {$r, $x}; mov.b64 {%r2, %r3}, $1; mov.b64 $D, {(%r2, %r3|%r3, %r2)}",
    "mov.b64 {%r1, %r2}, $d; mad.lo.u32 $R, %r2, %r1, %r2; st.global.v2.u32 [%mine+8], {%r2, %r1}",
    "fma.rn.f32 $F, ($f|0f40490fdb), ($f|0f3e000000), ($f|0f00000000)",
    "(neg|abs|sqrt.rn|ex2.approx).f32 $F, $f",
    "cvt.rn.f32.s32 $F, $x",
    "ld.global.nc.u32 $R, [%in+$o]",
    "and.b32 $R, $r, 63; mul.wide.u32 $D, $1, 4; add.s64 $D, %in, $2; ld.global.nc.f32 $F, [$3]",
    "ld.(global.u32|u32|global.s8|volatile.global.u32) $R, [%mine+$o]",
    "st.(global.u32|u32|global.u8) [%mine+$o], $x",
    "st.global.u64 [%mine+(0|8)], ($d|$i)",
    "add.s64 %at, %mine, $o; ld.global.u32 $R, [%at+4]; st.global.u32 [%at], $r",
    "and.b64 %at, $d, 28; add.s64 %at, %mine, %at; st.global.u32 [%at], $r",
    "atom.global.(add.u32|exch.b32|max.s32) $R, [%mine+$o], $x",
    "ld.shared.u32 $R, [%tile+$o]; ld.shared.u32 $R, [%tile+$o]",
    "ld.shared.u32 $R, [%tile+4]; ld.shared.f32 $F, [%tile]; ld.shared.u32 $R, [%tile+12]; \
     ld.shared.u32 $R, [%tile+8]",
    "and.b32 %near, $r, (4|8|16); add.s32 %near, %near, %tile; ld.shared.u32 $R, [%near]; \
     ld.shared.u32 $R, [%near+4]",
    "shr.u32 %near, %tile, 2; shl.b32 %near, %near, 2; ld.shared.u32 $R, [%near+$o]",
    "shr.u32 %word, %tile, 2; add.s32 %next, %word, (1|3); mad.lo.u32 %near, %next, 4, 8; \
     ld.shared.u32 $R, [%near]; shl.b32 %far, %word, 2; st.shared.u32 [%far+$o], $r",
    "add.s32 %near, %tile, -16; ld.shared.u32 $R, [%near+20]",
    "ld.shared.u64 $D, [%tile]; ld.shared.u64 $D, [%tile+8]",
    "st.shared.u32 [%tile+$o], $x",
    "mov.b32 $R, $x; add.u32 $R, $1, 3; st.shared.u32 [%tile+(0|4|8)], $1; \
     st.shared.u32 [%tile+(4|8|12)], $2; st.shared.(u32|u16) [%tile+(0|8|12)], $x; \
     st.shared.u32 [%tile+(4|12)], $i",
    "shr.u32 $R, %tile, $s; mul.hi.u32 $R, $1, $x; popc.b32 $R, $2",
    "st.u32 [%generic+$o], $r",
    "st.local.u32 [stack+$o], $x",
    "ld.local.u32 $R, [stack+$o]",
];

/// The letter of each kind of register, and its type.
const KINDS: [(char, &str); 5] =
    [('r', "b32"), ('d', "b64"), ('f', "f32"), ('h', "b16"), ('p', "pred")];
/// The registers of each kind that are written again and again. The rest are written once.
const VARIABLES: usize = 4;

/// A kernel `k{seed}(out, in, n)`, for one block of `THREADS`.
pub fn kernel(seed: u64) -> String {
    let mut writer = Writer {
        random: Pcg64::seed_from_u64(seed),
        body: String::new(),
        visible: Vec::new(),
        names: 0,
    };
    writer.line("ld.param.u64 %mine, [out]; ld.param.u64 %in, [in]; mov.u32 %near, %tid.x");
    writer.line(&format!("mad.wide.u32 %mine, %near, {BYTES_PER_THREAD}, %mine"));
    writer.line("mad.wide.u32 %at, %near, 16, %in; mov.u32 %tile, tiles");
    writer.line("mad.lo.u32 %tile, %near, 32, %tile; cvt.u64.u32 %generic, %tile");
    writer.line("cvta.shared.u64 %generic, %generic; add.cc.u32 %near, %near, 0");
    for at in (0..32).step_by(4) {
        writer.line(&format!("st.shared.u32 [%tile+{at}], {at}; st.local.u32 [stack+{at}], %near"));
    }
    for v in 0..VARIABLES {
        writer.line(&format!("ld.global.nc.u32 %r{v}, [%at+{}]; cvt.u16.u32 %h{v}, %r{v}", 4 * v));
        writer.line(&format!("mul.wide.s32 %d{v}, %r{v}, %r0; cvt.rn.f32.s16 %f{v}, %h{v}"));
        writer.line(&format!("setp.lt.s32 %p{v}, %r{v}, 0"));
    }
    writer.statements(24, 0, &[]);
    for v in 0..VARIABLES {
        let at = 64 + 32 * v;
        writer.line(&format!("st.u64 [%mine+{at}], %d{v}; st.u32 [%mine+{}], %r{v}", at + 8));
        writer.line(&format!(
            "st.f32 [%mine+{}], %f{v}; st.u16 [%mine+{}], %h{v}",
            at + 12,
            at + 16
        ));
        writer.line(&format!("@%p{v} st.u8 [%mine+{}], 1", at + 20));
    }
    let count = VARIABLES + writer.names + 1;
    let registers: String =
        KINDS.map(|(name, ty)| format!(".reg .{ty} %{name}<{count}>;\n")).concat();
    format!(
        ".visible .entry k{seed}(.param .u64 out, .param .u64 in, .param .u32 n) {{\n{registers}\
         .reg .b64 %mine, %in, %at, %generic;\n.reg .b32 %tile, %near, %far, %word, %next;\n\
         .shared .align 16 .b8 tiles[{}];\n.local .align 4 .b8 stack[32];\n{}END: ret;\n}}\n",
        32 * THREADS,
        writer.body
    )
}

struct Writer {
    random: Pcg64,
    body: String,
    /// The registers written once whose write comes before this place on every path.
    visible: Vec<String>,
    names: usize,
}

impl Writer {
    fn line(&mut self, text: &str) {
        self.body += &format!("{text};\n");
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", VARIABLES + self.names)
    }

    fn place(&mut self, label: &str) {
        self.body += &format!("{label}:\n");
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).unwrap().clone()
    }

    fn variable(&mut self, kind: char) -> String {
        format!("%{kind}{}", self.random.random_range(0..VARIABLES))
    }

    fn read(&mut self, kind: char) -> String {
        let recent: Vec<String> = self
            .visible
            .iter()
            .rev()
            .filter(|name| name[1..].starts_with(kind))
            .take(3)
            .cloned()
            .collect();
        if recent.is_empty() || self.random.random() {
            self.variable(kind)
        } else {
            self.pick(&recent)
        }
    }

    fn guard(&mut self) -> String {
        format!("@{}{}", self.pick(&["", "!"]), self.read('p'))
    }

    /// Up to `most` statements, which may jump to the labels in `escapes`.
    fn statements(&mut self, most: usize, depth: usize, escapes: &[String]) {
        let visible = self.visible.len();
        for _ in 0..self.random.random_range(most / 4..=most) {
            match self.random.random_range(0..if depth < 3 { 32 } else { 24 }) {
                0 if !escapes.is_empty() => {
                    let jump = format!("{} bra {}", self.guard(), self.pick(escapes));
                    self.line(&jump);
                }
                1 if depth > 1 => {
                    self.pattern("setp.eq.u16 $P, $h, (0|3); @$1 (bra END|ret)", false)
                }
                24..28 => self.choice(depth + 1, escapes),
                28..31 => self.counted_loop(depth + 1, escapes),
                31 => self.switch(depth + 1, escapes),
                _ => {
                    let (pattern, guarded) = (self.pick(PATTERNS), self.random.random_ratio(1, 8));
                    self.pattern(pattern, guarded);
                }
            }
        }
        self.visible.truncate(visible);
    }

    fn pattern(&mut self, pattern: &str, guarded: bool) {
        let mut text = pattern.to_owned();
        while let Some((before, rest)) = text.split_once('(') {
            let (choices, after) = rest.split_once(')').unwrap();
            text = format!("{before}{}{after}", self.pick(&choices.split('|').collect::<Vec<_>>()));
        }
        let mut written = Vec::new();
        for inst in text.split("; ") {
            // An address must be whole, so only what it is used for may be left out.
            let guarded = guarded && (!text.contains('[') || inst.contains('['));
            let mut line = if guarded { self.guard() + " " } else { String::new() };
            let mut parts = inst.split('$');
            line += parts.next().unwrap();
            let mut fresh = None;
            for part in parts {
                let code = part.chars().next().unwrap();
                let kind = code.to_ascii_lowercase();
                line += &match code {
                    'x' if self.random.random() => self.read('r'),
                    'i' | 'x' => {
                        self.pick(&[0, 1, -1, 2, 7, 255, -300, i32::MAX, i32::MIN]).to_string()
                    }
                    's' => self.pick(&[0, 1, 2, 5, 30, 31, 32, 40]).to_string(),
                    'o' => (4 * self.random.random_range(0..7)).to_string(),
                    '1'..='9' => String::clone(&written[code as usize - '1' as usize]),
                    'A'..='Z' => {
                        let once = !guarded && self.random.random();
                        fresh = once.then(|| self.name(&format!("%{kind}")));
                        written.push(fresh.clone().unwrap_or_else(|| self.variable(kind)));
                        written[written.len() - 1].clone()
                    }
                    _ => self.read(kind),
                };
                line += &part[1..];
            }
            self.line(&line);
            self.visible.extend(fresh);
        }
    }

    fn choice(&mut self, depth: usize, escapes: &[String]) {
        let [then, otherwise, join] = [(); 3].map(|()| self.name("L"));
        let escapes = [escapes, std::slice::from_ref(&join)].concat();
        let guard = self.guard();
        match self.random.random() {
            true => self.line(&format!("{guard} bra {otherwise}")),
            false => self.line(&format!("{guard} bra {then}; bra.uni {otherwise}")),
        }
        self.place(&then);
        self.statements(3, depth, &escapes);
        self.line(&format!("bra.uni {join}"));
        self.place(&otherwise);
        self.statements(2, depth, &escapes);
        self.place(&join);
    }

    fn switch(&mut self, depth: usize, escapes: &[String]) {
        let [table, a, b, c] = [(); 4].map(|()| self.name("L"));
        let selector = self.read('r');
        self.line(&format!("{table}: .branchtargets {b}, {a}, {c}, {b}"));
        self.line(&format!("and.b32 %near, {selector}, 3; brx.idx %near, {table}"));
        for case in [a, b] {
            self.place(&case);
            self.statements(2, depth, &[escapes, std::slice::from_ref(&c)].concat());
        }
        self.place(&c);
    }

    /// Up to twelve passes, counted in either direction and near the ends of the counter's type.
    fn counted_loop(&mut self, depth: usize, escapes: &[String]) {
        let [top, middle, next, done] = [(); 4].map(|()| self.name("L"));
        let [counter, bound, more] = ["%r", "%r", "%p"].map(|kind| self.name(kind));
        let step: i64 = self.pick(&[1, 3, -1, -4]);
        let (ty, lowest) = self.pick(&[("s32", -(1i64 << 31)), ("u32", 0)]);
        let low = self.pick(&[lowest, lowest + (1 << 31) - 5, lowest + (1 << 32) - 53]);
        let start = if step > 0 { low } else { low + 52 };
        let passes = match self.random.random() {
            true => self.random.random_range(0..12).to_string(),
            false => self.read('r'),
        };
        self.line(&format!("rem.u32 {bound}, {passes}, 12; mov.u32 {counter}, {start}"));
        self.line(&format!("mad.lo.u32 {bound}, {bound}, {step}, {}", start + step));
        let simple: bool = self.random.random();
        if !simple && self.random.random_ratio(1, 4) {
            let guard = self.guard();
            self.line(&format!("{guard} bra {middle}"));
        }
        self.place(&top);
        self.visible.push(counter.clone());
        let (inner, escapes) =
            (depth + 3 * usize::from(simple), [escapes, &[next.clone(), done.clone()]].concat());
        self.statements(3, inner, if simple { &[] } else { &escapes });
        self.place(&middle);
        self.statements(1, inner, &[]);
        self.place(&next);
        let (before, after) = if step > 0 { ("l", "g") } else { ("g", "l") };
        let test = self.pick(&[
            format!("{before}t.{ty} {more}, {counter}, {bound}; @"),
            format!("{before}e.{ty} {more}, {counter}, {bound}; @"),
            format!("{after}t.{ty} {more}, {bound}, {counter}; @"),
            format!("{after}e.{ty} {more}, {counter}, {bound}; @!"),
            format!("ne.{ty} {more}, {counter}, {bound}; @"),
        ]);
        self.line(&format!("add.s32 {counter}, {counter}, {step}; setp.{test}{more} bra {top}"));
        self.place(&done);
    }
}
