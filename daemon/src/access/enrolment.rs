//! How a client of the system service comes by tokens. The daemon cannot write to the user's home, so the client
//! makes them and presents them, and the kernel's word on its uid stands in for a token this once.

use super::gate::{Gate, read_body};
use super::tokens::Grant;
use hyper::body::Incoming;
use memward_config::TokenName;
use memward_protocol::admin::{AuditClass, Enrolment};
use memward_protocol::{problem::Problem, token::Token};

pub async fn enrol(gate: &Gate, uid: u32, body: Incoming) -> Result<(), Problem> {
    let body = read_body(body, memward_protocol::limits::REQUEST_BYTES).await?;
    let Enrolment { agent, admin } =
        serde_json::from_slice(&body).map_err(|_| Problem::invalid("give the tokens as `agent` and `admin`"))?;
    let parse = |text: &str| Token::parse(text).ok_or_else(|| Problem::invalid("that is not a memward token"));
    if uid == 0 {
        return gate.tokens.put(Grant::of_root(&parse(&admin)?));
    }
    let offered = [(TokenName::Agent, parse(&agent.unwrap_or_default())?), (TokenName::Admin, parse(&admin)?)];
    if !gate.tokens.enrol(&offered)? {
        gate.audit.note(AuditClass::Refusal, format!("uid {uid}"), "409: tried to enrol again");
        return Err(Problem::conflict(
            "the system service has other tokens for you: ask an administrator to run `memward service reenrol USER`",
        ));
    }
    gate.audit.note(AuditClass::Admin, format!("uid {uid}"), "enrolled");
    Ok(())
}

/// Lets the user's client present new tokens.
pub fn end(gate: &Gate) -> Result<(), Problem> {
    if !gate.is_system_service {
        return Err(Problem::conflict("only the system service enrols: `memward token rotate` replaces a token"));
    }
    gate.tokens.end_enrolment()
}
