//! The secrets from which the spool's key pairs are derived.
//!
//! The current one follows from the database key and not from the data. So events that were sealed while the database
//! was damaged open in the one that replaces it, and a new database key is a new key for the spool too.

use super::{Db, Result};
use zeroize::Zeroizing;

const SEED_BYTES: usize = 32;
/// A container's client may go on sealing to an earlier key until its next session starts.
const EARLIER_SEEDS: usize = 8;
/// The earlier seeds, the latest first. Release 0.1.0 kept its one random seed under this name.
const STATE: &str = "spool_seed";

type Seed = Zeroizing<Vec<u8>>;

impl Db {
    pub fn spool_seed(&self) -> Seed {
        self.key.derive_bytes("memward spool seed")
    }

    /// The current seed, and then the earlier ones.
    pub fn spool_seeds(&self) -> Result<Vec<Seed>> {
        let earlier: Seed = Zeroizing::new(self.state(STATE)?.unwrap_or_default());
        let mut seeds = vec![self.spool_seed()];
        seeds.extend(earlier.chunks(SEED_BYTES).map(|seed| Zeroizing::new(seed.to_vec())));
        Ok(seeds)
    }

    /// Keeps the current seed for the events that are sealed to it already. Call it before the key changes.
    pub fn retire_spool_seed(&self) -> Result<()> {
        let seeds = self.spool_seeds()?;
        let kept =
            Zeroizing::new(Vec::from_iter(seeds.iter().take(EARLIER_SEEDS).flat_map(|seed| seed.iter().copied())));
        self.set_state(STATE, kept.as_slice())
    }
}
