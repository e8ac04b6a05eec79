//! Provider keys, the test call, and leases for the client's worker.

use super::call::{Call, Done};
use crate::derive::model::{self, keys};
use memward_protocol::compression::{Lease, NewSecret, Provider, Secret, Secrets};
use memward_protocol::problem::Problem;
use zeroize::Zeroizing;

fn provider(call: &Call) -> Result<Provider, Problem> {
    let provider: Provider = call.parameter.parse().map_err(Problem::not_found)?;
    if provider.is_remote() { Ok(provider) } else { Err(Problem::invalid(format!("{provider} takes no key"))) }
}

pub async fn secrets(call: Call) -> Result<Secrets, Problem> {
    Ok(Secrets { secrets: keys::list(&call.state).await? })
}

pub async fn set_secret(call: Call) -> Result<Secret, Problem> {
    let provider = provider(&call)?;
    let key = Zeroizing::new(call.json::<NewSecret>()?.key);
    let secret = keys::set(&call.state, provider, &key).await?;
    call.did(format_args!("set the key for {provider} at {}", secret.origin));
    Ok(secret)
}

pub async fn remove_secret(call: Call) -> Result<Done, Problem> {
    let provider = provider(&call)?;
    keys::remove(&call.state, provider).await?;
    call.did(format_args!("removed the key for {provider}"));
    Ok(Done {})
}

pub async fn test(call: Call) -> Result<Done, Problem> {
    model::test(&call.daemon.compressor).await?;
    Ok(Done {})
}

pub async fn lease(call: Call) -> Result<Lease, Problem> {
    call.daemon.compressor.lease(call.json()?, call.allowed()).await
}

pub async fn hand_back(call: Call) -> Result<Done, Problem> {
    let report = call.json()?;
    call.daemon.compressor.hand_back(call.parameter.parse().ok(), &report).await?;
    Ok(Done {})
}
