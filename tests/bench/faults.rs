//! The full fault run: `cargo bench --bench faults [-- SEED [FAULTS]]`.

#[path = "../blackbox/faults/mod.rs"]
mod faults;
#[path = "../blackbox/harness/mod.rs"]
pub mod harness;

fn main() {
    let mut numbers = std::env::args().filter_map(|word| word.parse::<u64>().ok());
    let seed = numbers.next().unwrap_or_else(|| fastrand::u64(..1_000_000));
    let faults = numbers.next().unwrap_or(300) as usize;
    faults::run(faults::Plan { seed, faults, events_per_step: 200 });
}
