//! Records as they leave for another store, and as they arrive from one.

use super::{Db, Reach, Result, json, sql_count};
use memward_memory::record::RecordId;
use memward_protocol::limits;
use memward_protocol::record::Standing;
use memward_protocol::transfer::{Fingerprints, Portable};

impl Db {
    pub fn portable(&self, id: RecordId) -> Result<Option<Portable>> {
        let Some(record) = self.record(id, Reach::All)? else { return Ok(None) };
        let replaced = "SELECT uid FROM records WHERE superseded_by = ?1 ORDER BY id LIMIT ?2";
        Ok(Some(Portable {
            replaces: self.column(replaced, (id.0, sql_count(limits::RECORDS_AT_ONCE)))?,
            replaced_by: self.value("SELECT uid FROM records WHERE id = ?1", [record.superseded_by])?,
            uid: Some(record.uid),
            content: record.content,
            standing: record.standing,
            project: Some(record.project),
            session: record.session,
            agent: record.agent,
            branch: record.branch,
            created_at: Some(record.created_at),
        }))
    }

    pub fn fingerprints(&self, first_byte: u8) -> Result<Fingerprints> {
        let lowest = [first_byte];
        let highest = [lowest.as_slice(), &[0xff; 16]].concat();
        let from = |table| {
            let sql = format!("SELECT lower(hex(fingerprint)) FROM {table} WHERE fingerprint BETWEEN ?1 AND ?2");
            self.column(&sql, (lowest, &highest))
        };
        Ok(Fingerprints { tombstones: from("tombstones")?, events: from("seen_events")? })
    }

    /// A fingerprint that is not hexadecimal is left out.
    pub fn add_fingerprints(&self, Fingerprints { tombstones, events }: &Fingerprints) -> Result<()> {
        for (table, list) in [("tombstones", tombstones), ("seen_events", events)] {
            let sql = format!(
                "INSERT OR IGNORE INTO {table} SELECT unhex(value) FROM json_each(?1) WHERE length(unhex(value)) = 16"
            );
            self.run(&sql, [json(list)])?;
        }
        Ok(())
    }

    /// Notes that an imported record says that the one with this uid replaces it.
    pub fn await_successor(&self, id: RecordId, uid: &str) -> Result<()> {
        self.run("INSERT OR REPLACE INTO awaited_successors VALUES (?1, ?2)", (id.0, memward_protocol::uid(&[uid])))?;
        Ok(())
    }

    /// Returns the records that waited for this uid, which wait no longer.
    pub fn take_awaiting(&self, uid: &str) -> Result<Vec<RecordId>> {
        let sql = "DELETE FROM awaited_successors WHERE uid = ?1 RETURNING record_id";
        self.record_ids(sql, [memward_protocol::uid(&[uid])])
    }

    /// Turns a record that was imported as somebody else's into the user's own.
    pub fn restore_standing(&self, id: RecordId, standing: &Standing) -> Result<()> {
        self.run(
            "UPDATE records SET origin = ?2, approved = approved OR ?3, pinned = pinned OR ?4, maker = 'backup' WHERE id = ?1",
            (id.0, standing.origin.as_str(), standing.approved, standing.pinned),
        )?;
        Ok(())
    }
}
