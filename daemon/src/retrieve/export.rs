//! Exporting records, a page at a time.

use crate::store::{Db, Filter, Reach, Result};
use memward_memory::record::{Head, RecordId};
use memward_memory::{extract, revision};
use memward_protocol::record::{Kind, Speaker};
use memward_protocol::transfer::{Choice, ExportPage};
use memward_protocol::{limits, problem::Problem, project::PERSONAL};

const PAGE_RECORDS: usize = 200;

/// Pages go by id, so each record comes once and whole whatever is captured meanwhile.
pub fn page(db: &Db, mut filter: Filter, choice: &Choice, after: RecordId) -> Result<ExportPage> {
    let asked_kinds = filter.kinds.clone();
    filter.pinned = choice.pinned.then_some(true);
    if let Some(ids) = &choice.ids {
        filter.ids = existing_ids(db, ids, filter.reach)?;
    }
    // The conversation leaves only when it is asked for.
    if filter.kinds.is_empty() && filter.ids.is_empty() && !choice.pinned {
        filter.kinds = Kind::RECORDS.into();
    }
    let is_private = |head: &Head| {
        let is_unasked_prompt = is_from_a_prompt(head) && !asked_kinds.contains(&head.kind);
        filter.ids.is_empty() && (is_unasked_prompt || (head.project == PERSONAL && filter.reach == Reach::All))
    };

    let mut page = ExportPage { records: vec![], repeated: vec![], next: None };
    let mut bytes = 0;
    for (position, head) in db.after_id(&filter, after, PAGE_RECORDS)?.into_iter().enumerate() {
        let id = head.id;
        if !(choice.shared && is_private(&head)) {
            let may_quote_it = if head.kind == Kind::Passage { db.records_at_the_time_of(&head)? } else { vec![] };
            let mut record = db.portable(head)?;
            if any_repeats(db, &may_quote_it, &record.content.narrative)? {
                page.repeated.extend(record.uid.clone());
            }
            let is_a_backup = filter.kinds.contains(&Kind::Passage) && !choice.shared;
            record.revision = revision::for_backup(&record).filter(|_| is_a_backup);
            if !filter.kinds.contains(&Kind::Passage) {
                record.turn = None;
            }
            if choice.shared && matches!(record.content.kind, Kind::Observation | Kind::Summary) {
                record.content = extract::without_requests(record.content);
            }
            bytes += record.content.bytes();
            page.records.push(record);
        }
        if bytes > limits::REQUEST_BYTES || position + 1 == PAGE_RECORDS {
            page.next = Some(id.0);
            break;
        }
    }
    Ok(page)
}

/// Whether one of the records has the passage's words. It goes by the text, since an import of somebody else's file
/// keeps no link between the two.
fn any_repeats(db: &Db, records: &[RecordId], passage: &str) -> Result<bool> {
    for record in records {
        if db.content(*record)?.narrative.contains(passage.trim()) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_from_a_prompt(head: &Head) -> bool {
    head.is_request() || (head.kind == Kind::Passage && head.standing.speaker == Some(Speaker::Pasted))
}

/// There is at least one, since a filter with none would let every record through.
fn existing_ids(db: &Db, list: &str, reach: Reach) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    for id in list.split(',') {
        let id = id.parse().map_err(|_| Problem::invalid("ids are numbers, separated by commas"))?;
        if db.head(RecordId(id), reach)?.is_none() {
            return Err(Problem::not_found(format!("there is no record #{id}: `memward search` lists the ids")).into());
        }
        ids.push(id);
    }
    Ok(ids)
}
