fn main() -> std::process::ExitCode {
    memward_daemon::main()
}
