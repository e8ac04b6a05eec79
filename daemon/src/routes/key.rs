//! The database key: locking, the passphrase, rotation and recovery.

use super::call::Call;
use crate::{audit, vault};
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
    audit::flush(&call.daemon).await;
    call.blocking(|daemon| vault::act(daemon, action)).await
}
