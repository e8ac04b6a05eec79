//! Exporting records, a page at a time.

use crate::store::{Db, Filter, Result};
use memward_memory::record::RecordId;
use memward_protocol::{limits, transfer::ExportPage};

const PAGE_RECORDS: usize = 200;

/// Pages go by id, so each record comes once and whole whatever is captured meanwhile.
pub fn page(db: &Db, filter: &Filter, after: RecordId) -> Result<ExportPage> {
    let mut page = ExportPage { records: vec![], next: None };
    let mut bytes = 0;
    for head in db.after_id(filter, after, PAGE_RECORDS)? {
        let Some(record) = db.portable(head.id)? else { continue };
        bytes += record.content.bytes();
        page.records.push(record);
        if bytes > limits::REQUEST_BYTES || page.records.len() == PAGE_RECORDS {
            page.next = Some(head.id.0);
            break;
        }
    }
    Ok(page)
}
