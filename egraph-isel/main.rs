//! The `egraph-isel` command.

mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::BySize = allocator::BySize;

fn main() -> std::process::ExitCode {
    allocator::set_thresholds();
    egraph_isel::internal::command_main()
}
