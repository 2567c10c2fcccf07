//! `egraph-isel cc` as one word, for the build systems that want one.

fn main() -> std::process::ExitCode {
    egraph_isel::internal::driver_main()
}
