//! The `egraph-isel` command.

fn main() -> std::process::ExitCode {
    egraph_isel::internal::command_main()
}
