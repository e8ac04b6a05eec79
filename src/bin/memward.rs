fn main() -> std::process::ExitCode {
    memward_client::main()
}
