use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::data::Data;
use super::scene::Shape;
use super::*;
use crate::expr::Value;

const KINDS: [PlotKind; 4] = [PlotKind::Line, PlotKind::Bar, PlotKind::Stack, PlotKind::Heatmap];

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

fn sweep() -> Table {
    let row = |design: &str, threads: u64, time: Value| {
        vec![design.into(), threads.into(), time, 0.25.into(), 0.75.into(), 0.0.into()]
    };
    Table {
        columns: words("design threads time_ns stall_wait stall_barrier stall_sleeping"),
        rows: vec![
            row("<a> & b", 64, 4.0.into()),
            row("<a> & b", 64, 6.0.into()),
            row("<a> & b", 32, 9.0.into()),
            row("lrr", 32, Value::Missing),
            row("lrr", 64, 7.0.into()),
        ],
    }
}

fn spec(kind: PlotKind, y: &str) -> PlotSpec {
    PlotSpec {
        kind,
        x: "threads".into(),
        y: words(y),
        series: words("design"),
        ..Default::default()
    }
}

#[test]
fn rows_at_one_spot_are_averaged_and_missing_values_left_out() {
    let data = Data::gather(&sweep(), &spec(PlotKind::Line, "time_ns")).unwrap();
    let spots: Vec<_> = data.panels[0].spots.iter().map(|(&at, spot)| (at, spot.value)).collect();
    assert_eq!(spots, [((0, 0), 9.0), ((0, 1), 5.0), ((1, 1), 7.0)]);
}

#[test]
fn a_stack_of_stalls_drops_the_unused_and_has_a_panel_for_each_series() {
    let data = Data::gather(&sweep(), &spec(PlotKind::Stack, "stall_*")).unwrap();
    let layers: Vec<&str> = data.series.iter().map(|series| series.name.as_str()).collect();
    assert_eq!((layers, data.panels.len()), (vec!["wait", "barrier"], 2));
}

#[test]
fn every_kind_gives_both_formats_with_units_and_escaped_text() {
    for kind in KINDS {
        let picture = plot(&sweep(), &spec(kind, "time_ns")).unwrap();
        assert!(picture.svg.contains("time (ns)") && picture.svg.contains("&lt;a&gt; &amp; b"));
        assert!(picture.png.starts_with(b"\x89PNG"));
    }
}

#[test]
fn a_plot_with_nothing_to_show_says_why() {
    let why = |y| plot(&sweep(), &spec(PlotKind::Line, y)).err().unwrap().one_line();
    assert!(why("time_n").contains("did you mean `time_ns`"));
    assert!(why("design").contains("no row has a number"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn everything_stays_inside_the_picture(
        rows in prop::collection::vec(prop::collection::vec(any_cell(), 4), 1..6),
        kind in prop::sample::select(&KINDS[..]),
        (log_x, log_y) in any::<(bool, bool)>(),
    ) {
        let table = Table { columns: words("threads design y error"), rows };
        let spec = PlotSpec { log_x, log_y, error: words("error"), ..spec(kind, "y") };
        let Ok(data) = Data::gather(&table, &spec) else { return Ok(()) };
        let scene = figure::lay_out(&data, &spec);
        for shape in &scene.shapes {
            let points = match shape {
                Shape::Fill(points, _) | Shape::Stroke(points, ..) => points.clone(),
                Shape::Text(text) => vec![text.at],
            };
            for (x, y) in points {
                prop_assert!((0.0..scene.size.0).contains(&x) && (0.0..scene.size.1).contains(&y));
            }
        }
    }
}

fn any_cell() -> impl Strategy<Value = Value> {
    let numbers = [0.0, 1.0, 1.0 + 1e-12, 4.0, -3.0, 1e-320, 1e-140, 1e140, f64::MAX, f64::NAN];
    let others = [Value::Missing, "a very long name ".repeat(9).as_str().into()];
    prop::sample::select([&numbers.map(Value::Real)[..], &others].concat())
}
