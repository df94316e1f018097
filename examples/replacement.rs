//! A cache replacement policy of your own, with the whole command line:
//! `cargo run --release --example replacement -- run scenarios/workloads/kmeans.toml --set gpu.l1.replacement=srrip`

use warpsim::plugin::{App, Extend, Replacement};

/// Static re-reference interval prediction (Jaleel et al., ISCA 2010): a new line is expected to be
/// reused late, so a scan does not push out the lines that have proved useful.
#[derive(Default)]
struct Srrip {
    distances: Vec<Vec<u8>>,
}

const FARTHEST: u8 = 3;

impl Replacement for Srrip {
    fn resize(&mut self, sets: usize, ways: usize) {
        self.distances = vec![vec![FARTHEST; ways]; sets];
    }

    fn hit(&mut self, set: usize, way: usize) {
        self.distances[set][way] = 0;
    }

    fn fill(&mut self, set: usize, way: usize) {
        self.distances[set][way] = FARTHEST - 1;
    }

    fn victim(&mut self, set: usize) -> usize {
        let distances = &mut self.distances[set];
        loop {
            if let Some(way) = distances.iter().position(|&distance| distance == FARTHEST) {
                return way;
            }
            distances.iter_mut().for_each(|distance| *distance += 1);
        }
    }
}

fn plugin(app: &mut App) {
    app.add_replacement("srrip", |_| Srrip::default());
}

fn main() -> std::process::ExitCode {
    warpsim::main(warpsim::Simulator::new().with_plugin(plugin))
}
