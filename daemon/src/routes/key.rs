//! The database key: locking, the passphrase, rotation and recovery.

use super::call::Call;
use crate::{access::audit, vault};
use memward_protocol::admin::{KeyAction, KeyAnswer};
use memward_protocol::problem::Problem;

pub async fn act(call: Call) -> Result<KeyAnswer, Problem> {
    let action = call.json()?;
    if let Some(deed) = vault::describe(&action) {
        call.did(deed);
    }
    let actor = call.grant.name.clone();
    audit::flush(&call.state.audit, &call.state.store).await;
    let locks = matches!(action, KeyAction::Lock);
    let answer = call.blocking(move |daemon| daemon.vault.act(action, &actor)).await?;
    if locks {
        // A leased job holds text of the store that is now locked.
        call.daemon.compressor.end_lease();
    }
    Ok(answer)
}
