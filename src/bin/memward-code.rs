fn main() -> std::process::ExitCode {
    memward_code::main()
}
