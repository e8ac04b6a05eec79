//! Black-box tests: each drives the two real binaries in a scratch home, as a user or an agent would.

pub mod harness;
