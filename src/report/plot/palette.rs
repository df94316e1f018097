//! Colours that people with any common colour blindness can tell apart.

pub type Colour = [u8; 3];

const fn hex(code: u32) -> Colour {
    let [_, red, green, blue] = code.to_be_bytes();
    [red, green, blue]
}

pub const INK: Colour = hex(0x222222);
pub const PAPER: Colour = hex(0xffffff);
pub const GRID: Colour = hex(0xe4e4e4);

/// Okabe and Ito's colours, with their faint yellow late; then some of Paul Tol's.
#[rustfmt::skip]
const SERIES: [u32; 16] = [
    0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0x444444, 0xddcc77,
    0x332288, 0xbbbbbb, 0x882255, 0x99ddcc, 0x999933, 0xffaabb, 0x225522, 0xf0e442,
];

pub fn series(index: usize) -> Colour {
    // Each further round of the palette is paler.
    let round = (index / SERIES.len()) as f64;
    blend(hex(SERIES[index % SERIES.len()]), PAPER, round / (round + 1.5))
}

/// Viridis (van der Walt and Smith), at `share` from 0 to 1.
pub fn heat(share: f64) -> Colour {
    const STOPS: [u32; 9] =
        [0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725];
    let position = share.clamp(0.0, 1.0) * (STOPS.len() - 1) as f64;
    let below = (position as usize).min(STOPS.len() - 2);
    blend(hex(STOPS[below]), hex(STOPS[below + 1]), position - below as f64)
}

fn blend(from: Colour, to: Colour, share: f64) -> Colour {
    [0, 1, 2]
        .map(|at| (f64::from(from[at]) * (1.0 - share) + f64::from(to[at]) * share).round() as u8)
}
