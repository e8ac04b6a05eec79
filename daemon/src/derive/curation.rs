//! What hiding or correcting a record does to the rest of its turn, which holds the same words in other places.

use crate::store::{Db, Reach, Result, SessionId};
use memward_memory::record::{Head, Maker};
use memward_memory::rules;
use memward_memory::turn::{Digest, TurnId};
use memward_protocol::problem::Problem;
use memward_protocol::record::{Kind, Origin, Speaker};

/// The other members of its turn that say what the record says: the passages that it quotes, the request that set a
/// rule, and the extractor's records that a model's account stands in for.
pub fn sources(db: &Db, head: &Head) -> Result<Vec<Head>> {
    let Some(turn) = head.turn else { return Ok(vec![]) };
    let mut members = db.heads_of(&db.members_of_turn(turn)?)?;
    members.retain(|member| member.id != head.id);
    let is_account = head.maker == Maker::Model && head.standing.speaker != Some(Speaker::Proposal);
    let is_replaced = |member: &Head| {
        let is_offline = member.maker == Maker::Extractor && member.standing.origin == head.standing.origin;
        let has_an_account = member.superseded_by.is_some() && member.kind == Kind::Observation;
        member.superseded_by == Some(head.id) || (is_account && is_offline && has_an_account)
    };
    let is_retold = |member: &Head| head.kind == Kind::Observation && is_replaced(member);
    let retold = members.iter().filter(|member| is_retold(member));
    let quoting = Vec::from_iter(retold.chain([head]).map(|record| &record.uid));
    let narrative = db.content(head.id)?.narrative;
    let mut sources = Vec::new();
    for member in &members {
        let is_quoted = member.quoted_by.as_ref().is_some_and(|uid| quoting.contains(&uid));
        let is_its_request = member.is_request()
            && match head.kind {
                Kind::Prompt => narrative.contains(db.content(member.id)?.narrative.trim()),
                Kind::Observation if head.standing.origin == Origin::User && narrative.len() <= rules::RULE_BYTES => {
                    rules::could_quote(&narrative, &db.content(member.id)?.narrative)
                }
                _ => false,
            };
        if is_quoted || is_its_request || is_retold(member) {
            sources.push(member.clone());
        }
    }
    Ok(sources)
}

/// A passage that a record quotes is hidden with that record, which would otherwise go on saying it.
pub fn set_hidden(db: &Db, head: &Head, hidden: bool) -> Result<()> {
    let quoting = head.quoted_by.as_deref().map(|uid| db.head_by_uid(uid, Reach::All)).transpose()?.flatten();
    let record = quoting.as_ref().unwrap_or(head);
    for member in sources(db, record)?.iter().chain([record, head]) {
        db.set_hidden(member.id, hidden)?;
    }
    if let Some(turn) = record.turn {
        keep_hidden(db, turn)?;
    }
    if db.head(head.id, Reach::All)?.is_some_and(|now| now.standing.hidden != hidden) {
        let why =
            "it is hidden along with another record of its turn: `memward search --hidden` lists the one to unhide";
        return Err(Problem::conflict(why).into());
    }
    Ok(())
}

/// The words that the record quotes are promoted with it, or recall would give those in its place.
pub fn set_promoted(db: &Db, head: &Head, promoted: bool) -> Result<()> {
    let quoting = head.quoted_by.as_deref().map(|uid| db.head_by_uid(uid, Reach::All)).transpose()?.flatten();
    let record = quoting.as_ref().unwrap_or(head);
    for member in sources(db, record)?.iter().chain([record, head]) {
        db.set_promoted(member.id, promoted)?;
    }
    Ok(())
}

/// Hides what the turn's hidden records have come to quote, and what two of them share.
pub fn keep_hidden(db: &Db, turn: TurnId) -> Result<()> {
    if !db.is_curated(turn)? {
        return Ok(());
    }
    let members = db.heads_of(&db.members_of_turn(turn)?)?;
    // A prompt that is hidden along with a rule must not take its other passages too.
    for record in members.iter().filter(|member| member.standing.hidden && member.kind == Kind::Observation) {
        for source in sources(db, record)? {
            db.set_hidden(source.id, true)?;
        }
    }
    Ok(())
}

/// Lets a record that is about to be corrected take the place of the passages that have its old words.
pub fn overrule_sources(db: &Db, head: &Head) -> Result<()> {
    for source in sources(db, head)? {
        if source.kind == Kind::Passage && source.superseded_by.is_none() && head.superseded_by != Some(source.id) {
            db.supersede(source.id, head.id)?;
        }
    }
    Ok(())
}

/// What the session's turns add to its summary, less what was hidden or corrected. The stored digests stay as they
/// are, so that `unhide` brings everything back.
pub fn digests(db: &Db, session: SessionId) -> Result<Vec<Digest>> {
    let mut digests = Vec::new();
    for (turn, mut digest) in db.digests(session)? {
        if db.is_curated(turn)? {
            curate(db, turn, &mut digest)?;
        }
        digests.push(digest);
    }
    Ok(digests)
}

/// Takes out of a turn's digest what was hidden or corrected there.
pub fn curate(db: &Db, turn: TurnId, digest: &mut Digest) -> Result<()> {
    let mut members = db.heads_of(&db.members_of_turn(turn)?)?;
    if members.iter().any(Head::is_request_set_aside) {
        digest.request.clear();
    }
    members.retain(|member| {
        let is_a_rule = member.standing.origin == Origin::User && member.corrected_through.is_none();
        let is_the_work = !matches!(member.standing.speaker, Some(Speaker::Plan | Speaker::Proposal));
        member.kind == Kind::Observation && member.standing.origin != Origin::External && is_the_work && !is_a_rule
    });
    if members.iter().any(|member| member.standing.is_withdrawn() || member.corrected_through.is_some()) {
        let standing = members.iter().filter(|member| !member.is_set_aside());
        digest.retell(&standing.map(|member| db.content(member.id)).collect::<Result<Vec<_>>>()?);
    }
    Ok(())
}
