//! report.html, used as a reader would.

use super::browser::{Browser, Point};
use super::lines::lanes_of_line;
use super::{Explained, SMALL, assert_says, explain};

/// The width of the labels at the left of the two pictures.
const GUTTER: f64 = 48.0;

fn open(options: &[&str], width: u32) -> (Explained, Browser) {
    let explained = explain("divergence", &[&[SMALL], options].concat());
    let browser = Browser::open(&explained.folder.join("report.html"), width);
    (explained, browser)
}

/// The whole number that follows `words` in an element.
fn number(browser: &mut Browser, selector: &str, words: &str) -> i64 {
    let text = browser.text(selector);
    let (_, rest) = text.split_once(words).unwrap_or_else(|| panic!("no `{words}` in: {text}"));
    let digits = rest.chars().filter(|&c| c != ',').take_while(char::is_ascii_digit);
    digits.collect::<String>().parse().unwrap()
}

fn marked_line(browser: &mut Browser) -> u64 {
    browser.text("#cuda .current .number").parse().unwrap()
}

/// A point in the timeline's first row, at a share of its width.
fn in_timeline(browser: &mut Browser, share: f64) -> Point {
    let [left, top, width, _] = browser.bounds("#timeline");
    [left + GUTTER + share * (width - GUTTER), top + 36.0]
}

fn cycle_at(browser: &mut Browser, point: Point) -> i64 {
    browser.point(point);
    number(browser, "#hover", "Cycle ")
}

/// For each column of the lane picture, the number over it and the lanes that are painted.
const COLUMNS: &str = "{
    // A copy is read, as the browser warns of many reads from the page's own canvas.
    const pen = new OffscreenCanvas(1300, 300).getContext('2d', { willReadFrequently: true });
    pen.drawImage(document.querySelector('#lanes'), 0, 0);
    const boxes = [...document.querySelectorAll('#lane-lines span')];
    return Array.from({ length: 100 }, (_, column) => {
        const x = LaneView.LEFT + column * LaneView.COLUMN + 4;
        const box = boxes.find((box) => box.offsetLeft < x && x < box.offsetLeft + box.offsetWidth);
        // Active lanes are blue, and masked ones grey.
        const isBlue = ([red, , blue]) => blue > red + 30;
        const isActive = (lane) => isBlue(pen.getImageData(x, LaneView.TOP + lane * 6 + 3, 1, 1).data);
        return [Number(box.textContent), [...Array(32).keys()].filter(isActive)];
    });
}";

#[test]
#[ignore = "needs chromium"]
fn each_step_paints_labels_and_marks_a_line_with_the_lanes_that_run_it() {
    let (_files, mut browser) = open(&["--no-what-ifs"], 1280);
    let columns: Vec<(u64, Vec<u32>)> = browser.value(COLUMNS);
    browser.click("#lanes");
    browser.press("Home");
    for (line, lanes) in &columns {
        assert_eq!(*lanes, lanes_of_line(*line), "line {line}");
        assert_eq!(marked_line(&mut browser), *line);
        assert_says(&browser.text("#position"), &[&format!(": {} of 32 lanes", lanes.len())]);
        browser.press("ArrowRight");
    }
    let mut lines: Vec<u64> = columns.iter().map(|column| column.0).collect();
    lines.dedup();
    assert!(lines.windows(9).any(|lap| lap == [32, 33, 34, 35, 36, 37, 39, 40, 31]), "{lines:?}");
}

#[test]
#[ignore = "needs chromium"]
fn a_click_on_a_line_takes_the_lane_picture_to_where_it_next_runs() {
    let (explained, mut browser) = open(&["--no-what-ifs"], 1280);
    let place = browser.text("#costliest a");
    let (_, terminal) = explained.text.split_once("The costliest lines").unwrap();
    assert_eq!(terminal.split(' ').find(|word| word.contains(".cu:")), Some(&*place));
    assert_says(&browser.text("#costliest li"), &["work<12, 1>", "% waiting for "]);
    browser.click("#costliest a");
    assert_eq!(marked_line(&mut browser), 33);
    assert_says(&browser.text("#position"), &["10 of 32 lanes"]);

    browser.click("#cuda .current + tr + tr + tr");
    assert_eq!(browser.text("#lane-lines .current"), "36");
    assert_says(&browser.text("#line"), &["bottlenecks.cu:36 takes ", "% issuing"]);
    let first_lap = number(&mut browser, "#position", "Instruction ");
    browser.click("#cuda .current");
    assert_eq!(marked_line(&mut browser), 36);
    assert!(number(&mut browser, "#position", "Instruction ") > first_lap + 36);
    browser.press("ArrowDown");
    assert_eq!(browser.text("#lane-lines .current"), "37");
    browser.click("#change");
    assert_eq!(marked_line(&mut browser), 39);
}

#[test]
#[ignore = "needs chromium"]
fn the_timeline_names_the_wait_at_its_end_and_says_when_a_slot_is_empty() {
    let (_files, mut browser) = open(&["--no-what-ifs", "--cycles", "0..300"], 1280);
    let end = in_timeline(&mut browser, 0.999);
    assert_eq!(cycle_at(&mut browser, end), 299);
    assert_says(&browser.text("#hover"), &["waiting for global or local memory, before fma"]);

    let [left, top, _, height] = browser.bounds("#timeline");
    browser.point([left + GUTTER + 1.0, top + height - 23.0]);
    assert!(browser.text("#hover").ends_with(": empty."));
    browser.point([1.0, 1.0]);
    assert!(browser.text("#hover").starts_with("Point at a warp"));
}

#[test]
#[ignore = "needs chromium"]
fn the_timeline_pans_zooms_and_follows_by_mouse_keys_and_fingers() {
    let (_files, mut browser) = open(&["--no-what-ifs"], 1280);
    let [a, b, c] = [0.25, 0.5, 0.75].map(|share| in_timeline(&mut browser, share));
    let cycles = |browser: &mut Browser| [a, b, c].map(|point| cycle_at(browser, point));
    let assert_near = |got: i64, wanted: i64| assert!((got - wanted).abs() <= 3, "{got}, {wanted}");

    let before = cycles(&mut browser);
    browser.drag(c, b);
    let dragged = cycles(&mut browser);
    assert_near(dragged[1], before[2]);
    browser.turn_wheel(c, -300.0);
    let zoomed = cycles(&mut browser);
    assert_near(zoomed[2], dragged[2]);
    assert_near(zoomed[0], dragged[1]);

    browser.touch(&[[b, a]]);
    let swiped = cycles(&mut browser);
    assert_near(swiped[0], zoomed[1]);
    browser.touch(&[[a, a], [b, c]]);
    let pinched = cycles(&mut browser);
    assert_near(pinched[0], swiped[0]);
    assert_near(pinched[2], swiped[1]);

    let lower = [b[0], b[1] + 100.0];
    browser.touch(&[[lower, lower]]);
    let slot = number(&mut browser, "#hover", "slot ");
    assert!(slot > 0 && slot == number(&mut browser, "#following", "slot "));
    let [_, top, _, height] = browser.bounds("#followed");
    assert!((top..=top + height + 1.0).contains(&lower[1]));

    browser.drag(b, b);
    browser.press("ArrowDown");
    browser.press("Enter");
    assert_eq!(number(&mut browser, "#following", "slot "), 1);
    browser.press("ArrowRight");
    browser.press("-");
    let by_keys = cycles(&mut browser);
    assert_near(by_keys[1], pinched[1] + (pinched[2] - pinched[0]) / 10);
    assert_near(by_keys[1] - by_keys[0], pinched[2] - pinched[0]);
}

#[test]
#[ignore = "needs chromium"]
fn the_what_ifs_are_marked_at_one_and_the_rooflines_dots_have_a_key() {
    let (_files, mut browser) = open(&[], 1280);
    let (bar, mark): (f64, f64) = browser.value(
        "{ const rows = [...document.querySelector('.what-ifs').rows];
           const track = rows.find((row) => row.textContent.includes('1.00×')).cells[1];
           return [track.firstChild.offsetWidth, parseFloat(getComputedStyle(track, '::after').left)]; }",
    );
    assert!(bar > 20.0 && (bar - mark).abs() < 2.0, "{bar}, {mark}");
    assert_says(&browser.text("#roofline-key"), &["a byte of DRAM", "a byte of L2"]);
}

#[test]
#[ignore = "needs chromium"]
fn a_phone_shows_every_figure_and_keeps_the_memory_tables_columns_apart() {
    let (_files, mut browser) = open(&[], 1280);
    let figures = "[...document.querySelectorAll('.pane td.count, .pane td.cost')]
        .filter((cell) => cell.textContent && cell.offsetWidth > 0).length";
    let all: u32 = browser.value(figures);
    for width in [320, 390, 800] {
        browser.resize(width);
        assert_eq!(browser.value::<u32>(figures), all);
        let too_wide: Vec<String> = browser.value(
            "[...document.querySelectorAll('html, section, .pane')]
                .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.innerText)",
        );
        assert!(too_wide.is_empty(), "at {width}: {too_wide:?}");
        let least_gap: f64 = browser.value(
            "Math.min(...[...document.querySelectorAll('.levels tr > * + *')].map((cell) => {
                const text = new Range();
                text.selectNodeContents(cell);
                return text.getBoundingClientRect().left - cell.getBoundingClientRect().left;
            }))",
        );
        assert!(least_gap >= 8.0, "{least_gap} at {width}");
    }
}
