//! The client's side of joining the system service: it makes its own tokens, and presents them.

use super::{ApiError, Result, launch};
use memward_config::{Home, TokenName, owned};
use memward_protocol::{admin::Enrolment, status::Service, token::Token};
use std::time::{Duration, Instant};

/// The token `name`, if the home has one.
pub fn held(home: &Home, name: TokenName) -> Result<Option<Token>> {
    let Some(bytes) = owned::read(&home.token(name))? else { return Ok(None) };
    Ok(Token::parse(&String::from_utf8_lossy(&bytes)))
}

/// Makes whatever the home lacks for the system service, and returns the tokens to present.
pub fn prepare(home: &Home, deadline: Instant) -> Result<Enrolment> {
    home.prepare()?;
    // Several hooks can come at once, and all must end up with the same tokens.
    let _lock = loop {
        match owned::try_lock(&home.start_lock())? {
            Some(lock) => break lock,
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(5)),
            None => return Err(ApiError::Silent),
        }
    };
    if home.service() != Service::System {
        set_own_memory_aside(home)?;
        owned::write(&home.service_marker(), Service::System.as_str().as_bytes())?;
    }
    let agent = held_or_new(home, TokenName::Agent)?;
    let admin = held_or_new(home, TokenName::Admin)?;
    Ok(Enrolment { agent: Some(agent.expose().into()), admin: admin.expose().into() })
}

fn held_or_new(home: &Home, name: TokenName) -> Result<Token> {
    if let Some(token) = held(home, name)? {
        return Ok(token);
    }
    let token = Token::generate();
    owned::write(&home.token(name), token.expose().as_bytes())?;
    Ok(token)
}

/// The user's earlier memory becomes a whole home of its own, from which it can be exported. The session start says how.
fn set_own_memory_aside(home: &Home) -> Result<()> {
    let aside = home.before_system_service();
    if !home.database().exists() || aside.database().exists() {
        return Ok(());
    }
    launch::stop(home)?;
    aside.prepare()?;
    // The database goes last, so that a move that was cut short is taken up again.
    for folder in [Home::spool, Home::tokens, Home::keys, Home::data] {
        let not_moved_yet = std::fs::read_dir(folder(&aside)).is_ok_and(|mut entries| entries.next().is_none());
        if not_moved_yet {
            std::fs::rename(folder(home), folder(&aside)).map_err(owned::failed("move", &folder(home)))?;
        }
    }
    Ok(home.prepare()?)
}
