//! Export and import, a page or a batch at a time.

use super::call::{Call, Done};
use crate::store::{Db, Draft, Maker};
use crate::{derive::extraction, retrieve::search::Request};
use jiff::Timestamp;
use memward_memory::extract;
use memward_memory::redact::{Redacted, Redactor};
use memward_protocol::record::{Origin, Standing, Within};
use memward_protocol::transfer::{Cursor, ExportPage, Fingerprints, Import, Imported, Part, Portable};
use memward_protocol::{limits, problem::Problem, search::Search};
use std::collections::HashSet;

const PAGE_RECORDS: usize = 200;

/// Pages go by id, so each record comes once and whole whatever is captured meanwhile.
pub async fn export(call: Call) -> Result<ExportPage, Problem> {
    let (within, wanted, Cursor { after }): (Within, Search, _) = (call.query()?, call.query()?, call.query()?);
    let limit = call.limit();
    if after.is_none() {
        // A full disk is the very time to take a backup.
        let _ = extraction::settle_all(&call.state).await;
    }
    call.did("exported a page of records");
    let page = move |db: &Db| {
        let (mut page, mut bytes) = (ExportPage { records: vec![], next: None }, 0);
        let filter = Request::filter(&wanted, db.reach(&within, limit)?)?;
        for head in db.after_id(&filter, after.unwrap_or(0), PAGE_RECORDS)? {
            page.records.extend(db.portable(head.brief.id)?.inspect(|record| bytes += record.content.bytes()));
            if bytes > limits::REQUEST_BYTES || page.records.len() == PAGE_RECORDS {
                page.next = Some(head.brief.id);
                break;
            }
        }
        Ok(page)
    };
    Ok(call.state.store.read(page).await?)
}

pub async fn fingerprints(call: Call) -> Result<Fingerprints, Problem> {
    let Part { part } = call.query()?;
    Ok(call.state.store.read(move |db| db.fingerprints(part)).await?)
}

pub async fn add_fingerprints(call: Call) -> Result<Done, Problem> {
    let fingerprints = call.json()?;
    call.did("restored what a backup knew to be forgotten or captured");
    Ok(call.state.store.write(move |db| db.add_fingerprints(&fingerprints)).await.map(|()| Done {})?)
}

/// A record that is ready to be stored.
struct Prepared {
    within: Within,
    draft: Redacted<Draft>,
    /// The uids of a replaced record and of its successor.
    links: Vec<(String, String)>,
}

pub async fn import(call: Call) -> Result<Imported, Problem> {
    let (Import { within, records, own, dry_run }, limit) = (call.json()?, call.limit());
    let destination = |record: &Portable| match record.project.clone().filter(|name| !name.trim().is_empty()) {
        Some(name) => Within { project: Some(call.state.redactor.text(name).to_string()), folder: None },
        None => within.clone(),
    };
    let mut records = Vec::from_iter(records.into_iter().map(|record| (destination(&record), record)));
    let name_projects = move |db: &Db| {
        for (within, record) in
            records.iter_mut().filter(|(_, record)| record.uid.as_ref().is_none_or(String::is_empty))
        {
            record.project = Some(db.first_name(within, limit)?);
        }
        Ok(records)
    };
    let records = call.state.store.read(name_projects).await?;
    let batch = call
        .compute(move |daemon| {
            let checked = |(position, (within, record)): (usize, (Within, Portable))| {
                let fault = |cause| Problem::invalid(format!("record {} of the batch: {cause}", position + 1));
                record.check().map_err(fault).map(|()| prepare(&daemon.redactor, record, within, own))
            };
            records.into_iter().enumerate().map(checked).collect::<Result<Vec<_>, Problem>>()
        })
        .await?;
    if !dry_run {
        call.did(if own { "imported a batch of the user's own records" } else { "imported a batch of records" });
    }
    let add = move |db: &Db| {
        let (mut new, mut uids) = (Vec::new(), HashSet::new());
        for record in &batch {
            if db.accepts(&record.draft.uid)? && uids.insert(&record.draft.uid) {
                new.push(record);
            } else if own && !dry_run {
                db.restore_standing(&record.draft, limit)?;
            }
        }
        let counts = Imported { added: new.len(), skipped: batch.len() - new.len() };
        if !dry_run {
            let placed = new.iter().map(|record| Ok((db.destination(&record.within, limit)?, &record.draft)));
            db.add_records(placed.collect::<crate::store::Result<Vec<_>>>()?)?;
            new.iter().flat_map(|record| &record.links).try_for_each(|(old, new)| db.link_imported(old, new, own))?;
        }
        Ok(counts)
    };
    Ok(call.state.store.write(add).await?)
}

fn prepare(redactor: &Redactor, mut record: Portable, within: Within, own: bool) -> Prepared {
    // Without a uid a record is known by what it says and where it goes, so that a second import adds nothing.
    let derived = || memward_protocol::uid(&[&serde_json::json!(&record).to_string()]);
    let uid = record.uid.clone().filter(|uid| !uid.is_empty()).unwrap_or_else(derived);
    if record.content.title.trim().is_empty() {
        // The title is cut from the text, so the text is redacted first.
        let first = record.content.summary.labelled().map(|(_, text)| text).chain([record.content.narrative.as_str()]);
        let text = first.chain(record.content.prose()).find(|text| !text.trim().is_empty()).unwrap_or_default();
        record.content.title = extract::title(&redactor.text(text.into()));
    }
    // Somebody else's file can lower the trust in a record, never raise it.
    let origin = if record.standing.origin == Origin::External { Origin::External } else { Origin::Imported };
    let lowered = Standing { origin, exposed: record.standing.exposed, ..Standing::default() };
    let links = record.replaces.into_iter().map(|old| (old, uid.clone()));
    Prepared {
        links: links.chain(record.replaced_by.map(|new| (uid.clone(), new))).collect(),
        within,
        draft: redactor.draft(Draft {
            uid,
            content: record.content,
            standing: if own { record.standing } else { lowered },
            session: record.session,
            agent: record.agent,
            branch: record.branch,
            created_at: record.created_at.unwrap_or_else(Timestamp::now),
            turn: None,
            maker: if own { Maker::Backup } else { Maker::Import },
        }),
    }
}
