//! The `warpsim` command.

/// It asks for huge pages, without which page faults take a quarter of a short run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    warpsim::main(warpsim::Simulator::new())
}
