//! The call to a provider: rustls with the system's roots, the user's proxy, and no redirects.

use super::request::{self, Dialect, Request};
use super::{queue::Job, wire};
use crate::state::State;
use jiff::{SignedDuration, Timestamp};
use memward_config::{Compression, is_loopback_url, provider::default_url};
use memward_memory::model::fault::{Fault, Outcome};
use memward_protocol::compression::Provider;
use reqwest::{Certificate, Client, NoProxy, Proxy, header::HeaderMap, redirect};
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REMOTE_TIMEOUT: Duration = Duration::from_secs(120);
/// A model on this machine may be running on its CPU.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(300);
const ANSWER_BYTES: usize = 1024 * 1024;

#[derive(Default)]
pub struct Caller(Option<Connection>);

/// Loading the roots is slow and takes memory, so the client is made at the first call.
struct Connection {
    settings: Compression,
    client: Client,
    dialect: Dialect,
}

impl Caller {
    pub async fn call(&mut self, state: &State, job: &Job) -> Outcome {
        let provider = job.settings.provider;
        let connection = match self.0.take().filter(|connection| connection.settings == job.settings) {
            Some(connection) => connection,
            None => match client(&job.settings) {
                Ok(client) => {
                    Connection { settings: job.settings.clone(), client, dialect: Dialect::of(&job.settings) }
                }
                Err(fault) => return Outcome::unbilled(fault),
            },
        };
        let connection = self.0.insert(connection);
        loop {
            match connection.send(job).await {
                Ok(response) if connection.dialect.learn_from(provider, &response) => {}
                Ok(response) => return wire::read(provider, &response, &|said| job.quote(state, said)),
                Err(error) if error.is_connect() || error.is_builder() => {
                    return Outcome::unbilled(unreachable(job, &error));
                }
                Err(_) => {
                    let fault = Fault::passing(format!("{provider} did not finish its answer"));
                    return Outcome { text: Err(fault), tokens: None };
                }
            }
        }
    }
}

impl Connection {
    async fn send(&self, job: &Job) -> reqwest::Result<wire::Response> {
        let key = job.key.as_deref().map(String::as_str);
        let Request { url, headers, body } = request::build(&job.settings, self.dialect, key, &job.question);
        let mut request = self.client.post(url).header("content-type", "application/json").body(body.to_string());
        for (name, value) in headers {
            request = request.header(name, value);
        }
        receive(request).await
    }
}

fn client(settings: &Compression) -> Result<Client, Fault> {
    let local = settings.url().is_some_and(is_loopback_url);
    // Installing fails only if it was done before.
    let _ = crate::tls::provider().install_default();
    let mut builder = Client::builder()
        .user_agent(format!("memward/{}", memward_protocol::version::current()))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(if local { LOCAL_TIMEOUT } else { REMOTE_TIMEOUT });
    if local {
        // Plain HTTP is allowed here because it stays on the machine, so it must not go to a proxy.
        builder = builder.no_proxy();
    } else if let Some(proxy) = &settings.proxy {
        let proxy =
            Proxy::all(proxy).map_err(|_| Fault::blocked("compression.proxy is not a proxy's address: correct it"))?;
        let exceptions = match &settings.no_proxy[..] {
            [] => NoProxy::from_env(),
            hosts => NoProxy::from_string(&hosts.join(",")),
        };
        builder = builder.proxy(proxy.no_proxy(exceptions));
    }
    if let Some(path) = &settings.ca_file {
        let roots = std::fs::read(path)
            .ok()
            .and_then(|pem| Certificate::from_pem_bundle(&pem).ok())
            .filter(|roots| !roots.is_empty());
        builder = builder.tls_certs_merge(roots.ok_or_else(|| {
            Fault::blocked(
                "compression.ca_file cannot be read as PEM certificates: correct it, then run `memward daemon stop`",
            )
        })?);
    } else if settings.url().is_some_and(|url| url.starts_with("http:")) {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|_| {
        Fault::blocked("no root certificates were found: install the system's, or set compression.ca_file")
    })
}

async fn receive(request: reqwest::RequestBuilder) -> reqwest::Result<wire::Response> {
    let mut response = request.send().await?;
    let mut body = Vec::new();
    while body.len() < ANSWER_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(chunk);
    }
    Ok(wire::Response {
        status: response.status().as_u16(),
        retry_after: retry_after(response.headers()),
        should_retry: response.headers().get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok()),
        body: String::from_utf8_lossy(&body).into(),
    })
}

/// In milliseconds, in seconds, or as a date.
fn retry_after(headers: &HeaderMap) -> Option<SignedDuration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number =
        |name, unit: f64| SignedDuration::try_from_secs_f64(header(name)?.trim().parse::<f64>().ok()? * unit).ok();
    let date = || Some(memward_protocol::when::parse(header("retry-after")?).ok()?.duration_since(Timestamp::now()));
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(date)
}

fn unreachable(job: &Job, error: &reqwest::Error) -> Fault {
    let provider = job.settings.provider;
    if format!("{error:?}").contains("Certificate") {
        Fault::blocked(format!(
            "{provider}'s certificate is not trusted, so nothing was sent: check compression.base_url, or set compression.ca_file"
        ))
    } else {
        Fault::passing(format!(
            "{provider} cannot be reached; check the network, compression.base_url and compression.proxy"
        ))
    }
}

/// Where `provider` would be called. `compression.base_url` is for the provider in use, or about to be.
pub fn origin(provider: Provider, settings: &Compression) -> Option<String> {
    let base_url_applies = settings.provider == provider || !settings.provider.is_remote();
    let given = if base_url_applies { settings.base_url.as_deref() } else { None };
    Some(reqwest::Url::parse(given.or(default_url(provider))?).ok()?.origin().ascii_serialization())
}
