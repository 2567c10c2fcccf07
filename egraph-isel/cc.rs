//! `egraph-isel cc` as one word, for the build systems that want one.

mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::BySize = allocator::BySize;

fn main() -> std::process::ExitCode {
    allocator::set_thresholds();
    egraph_isel::internal::driver_main()
}
