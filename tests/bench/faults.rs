//! The full fault run: `cargo bench --bench faults [-- SEED]`.

#[path = "../blackbox/faults/mod.rs"]
mod faults;
#[path = "../blackbox/harness/mod.rs"]
pub mod harness;

fn main() {
    let seed = std::env::args().find_map(|word| word.parse().ok()).unwrap_or_else(|| fastrand::u64(..1_000_000));
    faults::run(faults::Plan { seed, kills: 200, events_per_step: 200 });
}
