//! The `atg` command.

fn main() -> std::process::ExitCode {
    atg::cli::main()
}
