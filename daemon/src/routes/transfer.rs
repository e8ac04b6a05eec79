//! Export and import, a page or a batch at a time.

use super::call::Call;
use crate::compress;
use crate::store::{Db, Draft, Filter, Maker};
use jiff::Timestamp;
use memward_protocol::record::{ExportPage, Import, Imported, Origin, Portable, Standing, Within};
use memward_protocol::{fingerprint, limits, problem::Problem};
use serde::Deserialize;

const PAGE_RECORDS: usize = 500;

#[derive(Deserialize)]
struct Cursor {
    #[serde(default)]
    after: i64,
}

pub async fn export(call: Call) -> Result<ExportPage, Problem> {
    let (within, Cursor { after }, limit): (Within, _, _) = (call.query()?, call.query()?, call.limit());
    compress::catch_up(&call.daemon).await;
    call.did("exported a page of records");
    let page = move |db: &Db| {
        let (mut page, mut bytes) = (ExportPage { records: vec![], next: None }, 0);
        for head in db.after_id(&Filter::new(db.reach(&within, limit)?, &[]), after, PAGE_RECORDS)? {
            page.records.extend(db.portable(head.brief.id)?.inspect(|record| bytes += record.content.bytes()));
            page.next = Some(head.brief.id);
            if bytes > limits::REQUEST_BYTES {
                break;
            }
        }
        Ok(page)
    };
    Ok(call.daemon.store.read(page).await?)
}

pub async fn import(call: Call) -> Result<Imported, Problem> {
    let (Import { within, records }, limit, now) = (call.json()?, call.limit(), Timestamp::now());
    let drafts = call
        .compute(move |daemon| {
            let prepare = |(position, record): (usize, Portable)| {
                record
                    .check()
                    .map_err(|cause| Problem::invalid(format!("record {} of the batch: {cause}", position + 1)))?;
                let project = record.project.clone().filter(|name| !name.trim().is_empty());
                let within = project.map_or_else(
                    || within.clone(),
                    |name| Within { project: Some(daemon.redactor.text(name).to_string()), folder: None },
                );
                let draft = draft(record, &within, now);
                Ok((within, daemon.redactor.draft(draft)))
            };
            records.into_iter().enumerate().map(prepare).collect::<Result<Vec<_>, Problem>>()
        })
        .await?;
    call.did("imported a batch of records");
    let add = move |db: &Db| {
        let mut placed = Vec::new();
        for (within, draft) in &drafts {
            if db.accepts(&draft.uid)? {
                placed.push((db.destination(within, limit)?, draft));
            }
        }
        let added = db.add_records(placed)?.iter().flatten().count();
        Ok(Imported { added, skipped: drafts.len() - added })
    };
    Ok(call.daemon.store.write(add).await?)
}

fn draft(record: Portable, within: &Within, now: Timestamp) -> Draft {
    // Without a uid a line is known by what it says and where it goes, so that a second import adds nothing.
    let derived = || hex::encode(&fingerprint(&[&serde_json::json!([&record, within]).to_string()])[..10]);
    let uid = record.uid.clone().filter(|uid| !uid.is_empty()).unwrap_or_else(derived);
    // A file can lower the trust in a record, never raise it.
    let origin = if record.standing.origin == Origin::External { Origin::External } else { Origin::Imported };
    Draft {
        uid,
        content: record.content,
        standing: Standing { origin, exposed: record.standing.exposed, ..Standing::default() },
        session: record.session,
        agent: record.agent,
        branch: record.branch,
        created_at: record.created_at.unwrap_or(now),
        turn: None,
        maker: Maker::Import,
    }
}
