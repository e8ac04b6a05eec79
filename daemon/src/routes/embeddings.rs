//! Switching search by meaning on and off. The model comes through the socket, since the system service can read no
//! file of the user's.

use super::call::{Call, Done};
use crate::derive::vectors;
use base64::prelude::{BASE64_STANDARD, Engine};
use memward_protocol::embeddings::ModelPart;
use memward_protocol::problem::Problem;

pub async fn receive(call: Call) -> Result<Done, Problem> {
    let part: ModelPart = call.json()?;
    let bytes = BASE64_STANDARD.decode(part.base64).map_err(|_| Problem::invalid("the piece is not in base64"))?;
    let state = call.state.clone();
    if to_the_end(async move { vectors::receive(&state, part.offset, &bytes).await }).await? {
        call.did("switched embeddings on");
    }
    Ok(Done {})
}

pub async fn switch_off(call: Call) -> Result<Done, Problem> {
    call.did("switched embeddings off");
    let state = call.state.clone();
    to_the_end(async move { vectors::switch_off(&state).await }).await?;
    Ok(Done {})
}

/// A switch takes many steps, and a client that hangs up must not leave it half done.
async fn to_the_end<T: Send + 'static>(
    switch: impl Future<Output = crate::store::Result<T>> + Send + 'static,
) -> Result<T, Problem> {
    Ok(tokio::spawn(switch).await.map_err(|_| Problem::unavailable("the daemon is stopping: try again"))??)
}
