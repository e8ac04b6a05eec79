//! `memwardd download`: prints what is at an address, for `memward embeddings on` to check.
//!
//! It is a process of its own, with no key and no store, which the client runs. It is in this program because proxies
//! and the system's certificates are, and every hook would pay for loading them if they were in the client.

use anyhow::{Context, Result, ensure};
use std::io::Write;
use std::time::Duration;

const SILENCE: Duration = Duration::from_secs(60);

/// The address comes on standard input, because a mirror's may hold a password, and arguments are public.
pub fn print() -> Result<()> {
    let url = std::io::read_to_string(std::io::stdin())?;
    // Installing fails only if it was done before.
    let _ = crate::tls::provider().install_default();
    let client = reqwest::Client::builder()
        .user_agent(format!("memward/{}", memward_protocol::version::current()))
        .connect_timeout(SILENCE)
        .read_timeout(SILENCE)
        .build()
        .context("no root certificates were found")?;
    let fetch = async {
        let mut response = client.get(url.trim()).send().await.map_err(reqwest::Error::without_url)?;
        ensure!(response.status().is_success(), "the server answered {}", response.status());
        let mut output = std::io::stdout().lock();
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            output.write_all(&chunk)?;
        }
        Ok(output.flush()?)
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(fetch)
}
