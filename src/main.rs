//! The `warpsim` command.

fn main() -> std::process::ExitCode {
    warpsim::main(warpsim::Simulator::new())
}
