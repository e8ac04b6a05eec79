//! Setting and removing the providers' keys.

use super::origin;
use crate::state::State;
use crate::store::{self, Db, provider_keys};
use memward_protocol::compression::{Provider, Secret};
use memward_protocol::problem::Problem;
use zeroize::Zeroizing;

const KEY_BYTES: usize = 4_096;

pub async fn list(state: &State) -> Result<Vec<Secret>, Problem> {
    let stored = state.store.read(Db::sealed_keys).await?;
    Ok(stored.into_iter().map(|(provider, origin, _)| Secret { provider, origin }).collect())
}

/// Binds the key to the address at which the provider would be called now.
pub async fn set(state: &State, provider: Provider, key: &str) -> Result<Secret, Problem> {
    let key = Zeroizing::new(key.trim_start_matches('\u{feff}').trim().to_string());
    if key.is_empty() || key.len() > KEY_BYTES || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Problem::invalid("a key is one line of printable ASCII without spaces: give the key alone"));
    }
    let Some(origin) = origin(provider, &state.settings.current().compression) else {
        return Err(Problem::conflict(
            "a key is bound to its address, so that comes first: run `memward config set compression.base_url URL`",
        ));
    };
    let secret = Secret { provider, origin: origin.clone() };
    change(state, move |db| provider_keys::save(db, db.key(), provider, &origin, &key)).await?;
    Ok(secret)
}

pub async fn remove(state: &State, provider: Provider) -> Result<(), Problem> {
    let remove = move |db: &Db| {
        if !db.remove_sealed_key(provider)? {
            return Err(Problem::not_found("no key is set for that provider: `memward secret list` shows them").into());
        }
        Ok(())
    };
    change(state, remove).await
}

/// The provider may have been paused because of the old key, so it is tried again.
async fn change(state: &State, change: impl FnOnce(&Db) -> store::Result<()> + Send + 'static) -> Result<(), Problem> {
    let apply = move |db: &Db| {
        change(db)?;
        let mut ledger = db.ledger()?;
        ledger.clear_fault();
        db.save_ledger(&ledger)
    };
    state.store.write(apply).await?;
    state.model_wake.notify_one();
    Ok(state.store.scour().await?)
}
