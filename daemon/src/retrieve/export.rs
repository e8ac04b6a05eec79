//! Exporting records, a page at a time.

use crate::store::{Db, Filter, Result};
use memward_memory::record::RecordId;
use memward_protocol::{limits, record::Kind, transfer::ExportPage};

const PAGE_RECORDS: usize = 200;

/// Pages go by id, so each record comes once and whole whatever is captured meanwhile.
pub fn page(db: &Db, filter: &Filter, after: RecordId) -> Result<ExportPage> {
    let mut page = ExportPage { records: vec![], next: None };
    let mut bytes = 0;
    for head in db.after_id(filter, after, PAGE_RECORDS)? {
        let id = head.id;
        let mut record = db.portable(head)?;
        if !filter.kinds.contains(&Kind::Passage) {
            record.turn = None;
        }
        bytes += record.content.bytes();
        page.records.push(record);
        if bytes > limits::REQUEST_BYTES || page.records.len() == PAGE_RECORDS {
            page.next = Some(id.0);
            break;
        }
    }
    Ok(page)
}
