//! The `logitnet` program.

mod cli;

// It asks for huge pages and keeps them, where the system allocator spends half of a large read on page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
