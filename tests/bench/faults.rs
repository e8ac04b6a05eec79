//! The full fault run: `cargo bench --bench faults [-- SEED [FAULTS]]`.

#[path = "../blackbox/faults/mod.rs"]
mod faults;
#[path = "../blackbox/harness/mod.rs"]
pub mod harness;

/// Each round has a home of its own, so that the small disks hold it.
const FAULTS_PER_ROUND: usize = 500;

fn main() {
    let mut numbers = std::env::args().filter_map(|word| word.parse::<u64>().ok());
    let mut seed = numbers.next().unwrap_or_else(|| fastrand::u64(..1_000_000));
    let wanted = numbers.next().map_or(FAULTS_PER_ROUND, |count| count as usize);
    let mut struck = 0;
    while struck < wanted {
        let plan = faults::Plan { seed, faults: FAULTS_PER_ROUND.min(wanted - struck), events_per_step: 100 };
        // A thread has mounts of its own, which end with it.
        struck += std::thread::spawn(move || faults::run(plan)).join().expect("the round loses nothing");
        println!("{struck} of {wanted} faults");
        seed += 1;
    }
}
