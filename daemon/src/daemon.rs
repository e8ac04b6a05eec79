//! The parts of the running daemon, put together.

use crate::access::gate::Gate;
use crate::derive::model::Compressor;
use crate::state::State;
use crate::vault::Vault;
use std::sync::Arc;

pub struct Daemon {
    pub state: Arc<State>,
    pub gate: Arc<Gate>,
    pub vault: Vault,
    pub compressor: Arc<Compressor>,
}
