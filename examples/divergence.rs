//! A divergence model of your own, with the whole command line:
//! `cargo run --release --example divergence -- run scenarios/workloads/gcd.toml --set gpu.divergence=never_rejoin`

use warpsim::plugin::{App, DivergenceModel, Extend, LaneMask, Path, Pc, Program, WarpPaths, Way};

/// Lanes that split never meet again, which shows what reconvergence is worth. Each path has the
/// places that its calls return to.
#[derive(Clone, Default)]
struct NeverRejoin(Vec<(Way, Vec<Pc>)>);

impl NeverRejoin {
    /// Replaces the running path by those that `split` makes of its lanes and return addresses.
    fn replace(&mut self, split: impl FnOnce(LaneMask, Vec<Pc>) -> Vec<(Way, Vec<Pc>)>) {
        if let Some((way, returns)) = self.0.pop() {
            self.0.extend(split(way.lanes, returns).into_iter().filter(|(way, _)| way.lanes != 0));
        }
    }
}

impl DivergenceModel for NeverRejoin {
    fn paths(&self, _program: &Program) -> Box<dyn WarpPaths> {
        self.duplicate()
    }
}

impl WarpPaths for NeverRejoin {
    fn start(&mut self, lanes: LaneMask) {
        self.0 = vec![(Way::new(0, lanes), Vec::new())];
    }

    fn reach(&mut self, pc: Pc) {
        self.exit(0, pc);
    }

    fn branch(&mut self, _pc: Pc, ways: &[Way], _rejoin: Option<Pc>) {
        self.replace(|_, returns| ways.iter().map(|&way| (way, returns.clone())).collect());
    }

    fn call(&mut self, ways: &[Way], next: Pc) {
        self.replace(|lanes, returns| {
            let staying = ways.iter().fold(lanes, |lanes, way| lanes & !way.lanes);
            let calls = ways.iter().map(|&way| (way, [&returns[..], &[next]].concat()));
            calls.chain([(Way::new(next, staying), returns.clone())]).collect()
        });
    }

    fn leave(&mut self, leaving: LaneMask, next: Pc) {
        self.replace(|lanes, mut returns| {
            let staying = (Way::new(next, lanes & !leaving), returns.clone());
            vec![staying, (Way::new(returns.pop().unwrap_or(next), leaving), returns)]
        });
    }

    fn exit(&mut self, leaving: LaneMask, next: Pc) {
        self.replace(|lanes, returns| vec![(Way::new(next, lanes & !leaving), returns)]);
    }

    fn next_path(&mut self) -> Option<Path> {
        self.0.last().map(|(way, _)| Path::new(way.pc, way.lanes, None))
    }

    fn parked(&self) -> Vec<Way> {
        self.0.iter().rev().skip(1).map(|&(way, _)| way).collect()
    }

    fn duplicate(&self) -> Box<dyn WarpPaths> {
        Box::new(self.clone())
    }
}

fn plugin(app: &mut App) {
    app.add_divergence_model("never_rejoin", |_| NeverRejoin::default());
}

fn main() -> std::process::ExitCode {
    warpsim::main(warpsim::Simulator::new().with_plugin(plugin))
}
