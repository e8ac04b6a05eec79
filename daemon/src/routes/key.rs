//! The database key: locking, the passphrase, rotation and recovery.

use super::call::Call;
use crate::{access::audit, vault};
use memward_protocol::admin::{KeyAction, KeyAnswer};
use memward_protocol::problem::Problem;

pub async fn act(call: Call) -> Result<KeyAnswer, Problem> {
    let action = call.json()?;
    call.did(match &action {
        KeyAction::Lock => "locked the store",
        KeyAction::Unlock { .. } => "unlocked the store",
        KeyAction::SetPassphrase { new: Some(_), .. } => "set the passphrase",
        KeyAction::SetPassphrase { new: None, .. } => "removed the passphrase",
        KeyAction::Rotate { .. } => "rotated the database key",
        KeyAction::ShowRecoveryKey { .. } => "was shown the recovery key",
        KeyAction::Recover { .. } => "used the recovery key",
    });
    audit::flush(&call.state.audit, &call.state.store).await;
    let locks = matches!(action, KeyAction::Lock);
    let answer = call.blocking(|daemon| vault::act(&daemon.vault, action)).await?;
    if locks {
        // A leased job holds text of the store that is now locked.
        call.daemon.compressor.leased.lock().expect("never held across a panic").take();
    }
    Ok(answer)
}
