//! Shows how far a run has come: a bar on a terminal, and elsewhere a plain line now and then.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use super::terminal;
use crate::diagnostic::inert;
use crate::gpu::{Activity, Gauges, Reading};
use crate::report::{duration, grouped};
use crate::scenario::{Progress, Status};

const TICK: Duration = Duration::from_millis(200);
/// The wait for the first plain line. It doubles for each, up to the longest.
const FIRST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// A launch that has run this long has a rate that can be trusted.
const SETTLED: Duration = Duration::from_secs(2);
/// One with more than this left is worth sampling.
const LONG_LAUNCH: Duration = Duration::from_secs(300);

/// Shows progress until it is dropped.
pub struct Display {
    gauges: Gauges,
    /// `None` if the host would give no thread for it.
    painter: Option<(Sender<Progress>, JoinHandle<()>)>,
}

impl Display {
    pub fn start(points: usize) -> Self {
        Self::with(points, std::io::stderr().is_terminal())
    }

    /// Only plain lines, since the program writes to the same terminal.
    pub fn beside_program() -> Self {
        Self::with(0, false)
    }

    fn with(points: usize, has_bar: bool) -> Self {
        let gauges = Gauges::default();
        let mut painter = Painter::new(points, gauges.clone(), has_bar);
        let (sender, ended) = mpsc::channel();
        let paint = move || {
            loop {
                match ended.recv_timeout(TICK) {
                    Ok(point) => painter.points.count(point),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return,
                }
                painter.paint();
            }
        };
        let thread = thread::Builder::new().spawn(paint).ok();
        Self { gauges, painter: thread.map(|thread| (sender, thread)) }
    }

    pub fn gauges(&self) -> Gauges {
        self.gauges.clone()
    }

    /// Counts a point that has ended.
    pub fn count(&self, point: Progress) {
        self.painter.iter().for_each(|(sender, _)| _ = sender.send(point));
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.painter.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

#[derive(Default)]
struct Points {
    all: usize,
    ended: usize,
    /// Those of them that an earlier run left, which took no time.
    reused: usize,
    failed: usize,
}

impl Points {
    fn count(&mut self, Progress { status, reused }: Progress) {
        self.ended += 1;
        self.reused += usize::from(reused);
        self.failed += usize::from(status != Status::Ok);
    }

    fn describe(&self, elapsed: Duration) -> String {
        let mut text = format!("{}/{} points", self.ended, self.all);
        let share = (self.ended - self.reused) as f64 / (self.all - self.reused) as f64;
        text.extend(
            time_left(elapsed, share).map(|left| format!(", {} left", HumanDuration(left))),
        );
        text.extend((self.failed > 0).then(|| format!(", {} failed", self.failed)));
        text
    }
}

fn time_left(elapsed: Duration, share_done: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - share_done) / share_done).ok()
}

/// For a launch that has run for `elapsed`.
fn describe_launch(launch: &Reading, elapsed: Duration) -> String {
    let Reading { kernel, activity, .. } = launch;
    let left = launch.share_done.and_then(|share| time_left(elapsed, share));
    let left = match (left.map(HumanDuration), activity) {
        (Some(left), Activity::Sampling) => format!("at most {left} left"),
        (Some(left), _) => format!("{left} left"),
        (None, _) => format!("{} so far", HumanDuration(elapsed)),
    };
    let blocks = format!("{}/{} blocks", grouped(launch.finished_blocks), grouped(launch.blocks));
    let simulated = duration(launch.simulated_ns);
    match activity {
        Activity::Timing => format!("{blocks}, {simulated} simulated, {left}, in `{kernel}`"),
        Activity::Sampling => format!("sampling, {simulated} simulated, {left}, in `{kernel}`"),
        Activity::Values => format!("{blocks} for values, {left}, in `{kernel}`"),
    }
}

/// For a launch that is timed whole, and will take long.
fn advice(launch: &Reading, elapsed: Duration) -> Option<String> {
    let left = time_left(elapsed, launch.share_done?)?;
    (launch.can_be_sampled && elapsed >= SETTLED && left >= LONG_LAUNCH).then(|| {
        format!(
            "warpsim: `{}` will take about {}; `--sample values` or `--sample skip` would time only part of it",
            launch.kernel,
            HumanDuration(left)
        )
    })
}

struct Painter {
    points: Points,
    gauges: Gauges,
    began: Instant,
    bar: Option<ProgressBar>,
    /// When the next plain line is due, after `began`.
    next_line: Duration,
    has_advised: bool,
}

impl Painter {
    fn new(points: usize, gauges: Gauges, has_bar: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:20} {wide_msg}").ok().filter(|_| has_bar);
        let bar = style.map(|style| {
            ProgressBar::new(1000).with_style(style).with_finish(ProgressFinish::AndClear)
        });
        let points = Points { all: points, ..Points::default() };
        Self {
            points,
            gauges,
            began: Instant::now(),
            bar,
            next_line: FIRST_WAIT,
            has_advised: false,
        }
    }

    fn is_sweep(&self) -> bool {
        self.points.all > 1
    }

    fn paint(&mut self) {
        let elapsed = self.began.elapsed();
        // In a sweep, short launches would only flicker.
        let is_shown = |launch: &Reading| !self.is_sweep() || launch.began.elapsed() >= SETTLED;
        let launch = self.gauges.oldest().filter(is_shown);
        if let Some(launch) = &launch {
            self.advise_once(launch);
        }
        if let Some(bar) = &self.bar {
            let share = match self.is_sweep() {
                true => self.points.ended as f64 / self.points.all as f64,
                false => launch.as_ref().and_then(|it| it.share_done).unwrap_or(0.0),
            };
            bar.set_position((1000.0 * share) as u64);
            bar.set_message(match self.describe(launch.as_ref(), elapsed) {
                Some(text) => inert(&text).to_string(),
                None => format!("{} so far", HumanDuration(elapsed)),
            });
        } else if elapsed >= self.next_line
            && let Some(text) = self.describe(launch.as_ref(), elapsed)
        {
            self.next_line = elapsed + elapsed.min(LONGEST_WAIT);
            terminal::note(format_args!("warpsim: {text}"));
        }
    }

    fn advise_once(&mut self, launch: &Reading) {
        if !self.has_advised
            && let Some(advice) = advice(launch, launch.began.elapsed())
        {
            self.has_advised = true;
            match &self.bar {
                Some(bar) => bar.suspend(|| terminal::note(advice)),
                None => terminal::note(advice),
            }
        }
    }

    /// `None` if there is neither a sweep nor a launch to tell of.
    fn describe(&self, launch: Option<&Reading>, elapsed: Duration) -> Option<String> {
        let of_points = self.is_sweep().then(|| self.points.describe(elapsed));
        let of_launch = launch.map(|it| describe_launch(it, it.began.elapsed()));
        of_points.into_iter().chain(of_launch).reduce(|first, second| format!("{first}; {second}"))
    }
}
