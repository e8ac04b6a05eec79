//! The database key: locking, the passphrase, rotation and recovery.

use super::call::Call;
use crate::{access::audit, vault};
use memward_protocol::admin::{KeyAction, KeyAnswer};
use memward_protocol::problem::Problem;

pub async fn act(call: Call) -> Result<KeyAnswer, Problem> {
    let action = call.json()?;
    call.did(vault::describe(&action));
    audit::flush(&call.state.audit, &call.state.store).await;
    let locks = matches!(action, KeyAction::Lock);
    let answer = call.blocking(|daemon| daemon.vault.act(action)).await?;
    if locks {
        // A leased job holds text of the store that is now locked.
        call.daemon.compressor.end_lease();
    }
    Ok(answer)
}
