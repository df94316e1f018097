//! Divergence models.

use warpsim::FailureKind;
use warpsim::plugin::*;

use super::assert_fails;
use crate::machine::everything::small;

/// Gives one answer, whatever has happened.
#[derive(Clone)]
struct Stubborn(Option<Path>);

impl DivergenceModel for Stubborn {
    fn paths(&self, _program: &Program) -> Box<dyn WarpPaths> {
        self.duplicate()
    }
}

impl WarpPaths for Stubborn {
    fn start(&mut self, _lanes: LaneMask) {}
    fn reach(&mut self, _pc: Pc) {}
    fn branch(&mut self, _pc: Pc, _ways: &[Way], _rejoin: Option<Pc>) {}
    fn call(&mut self, _ways: &[Way], _next: Pc) {}
    fn leave(&mut self, _lanes: LaneMask, _next: Pc) {}
    fn exit(&mut self, _lanes: LaneMask, _next: Pc) {}

    fn next_path(&mut self) -> Option<Path> {
        self.0
    }

    fn parked(&self) -> Vec<Way> {
        Vec::new()
    }

    fn duplicate(&self) -> Box<dyn WarpPaths> {
        Box::new(self.clone())
    }
}

#[test]
fn a_bad_path_is_an_error_that_names_the_divergence_model() {
    let answers = [
        (None, "has no path left"),
        (Some(Path::new(9999, 1, None)), "chose instruction 9999"),
        (Some(Path::new(0, 1 << 20, None)), "where no thread is alive"),
    ];
    for (path, words) in answers {
        for functional in [false, true] {
            let bench = small().functional(functional).with_policy(
                "divergence",
                Stubborn(path),
                |app, make| app.add_divergence_model("mine", make),
            );
            let named = "the policy `mine` of `gpu.divergence`";
            assert_fails(bench.try_run("", 1, 8), FailureKind::Invalid, &[named, words]);
        }
    }
}
