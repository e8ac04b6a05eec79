//! Records as they leave for another store, and what of their standing is believed when they arrive.

use super::{Db, Draft, Maker, Reach, Result, StoreError};
use memward_protocol::{
    limits,
    transfer::{Fingerprints, Portable},
};

impl Db {
    pub fn portable(&self, id: i64) -> Result<Option<Portable>> {
        let Some(record) = self.record(id, Reach::All)? else { return Ok(None) };
        let most = limits::RECORDS_AT_ONCE as i64;
        Ok(Some(Portable {
            replaces: self
                .column("SELECT uid FROM records WHERE superseded_by = ?1 ORDER BY id LIMIT ?2", (id, most))?,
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
        let range = ([first_byte], [[first_byte].as_slice(), &[0xff; 16]].concat());
        let from = |table| {
            let sql = format!("SELECT lower(hex(fingerprint)) FROM {table} WHERE fingerprint BETWEEN ?1 AND ?2");
            self.column(&sql, range.clone())
        };
        Ok(Fingerprints { tombstones: from("tombstones")?, events: from("seen_events")? })
    }

    /// One that is not hexadecimal is left out.
    pub fn add_fingerprints(&self, Fingerprints { tombstones, events }: &Fingerprints) -> Result<()> {
        for (table, list) in [("tombstones", tombstones), ("seen_events", events)] {
            let sql = format!(
                "INSERT OR IGNORE INTO {table} SELECT unhex(value) FROM json_each(?1) WHERE length(unhex(value)) = 16"
            );
            self.run(&sql, [super::json(list)])?;
        }
        Ok(())
    }

    /// Somebody else's file can link only what an import brought and nobody here has vouched for.
    pub fn link_imported(&self, old: &str, new: &str, own: bool) -> Result<()> {
        let ids = self.one(
            "SELECT old.id, new.id FROM records old, records new WHERE old.uid = ?1 AND new.uid = ?2
               AND old.superseded_by IS NULL AND (?3 OR (NOT old.pinned AND NOT old.approved
                   AND old.maker = 'import' AND (old.origin = 'external' OR (old.origin, new.origin) = ('imported', 'imported'))))",
            (old, new, own),
            |row| row.try_into(),
        )?;
        match ids.map_or(Ok(()), |(old, new)| self.supersede(old, Some(new))) {
            Err(StoreError::Refused(_)) => Ok(()),
            linked => linked,
        }
    }

    /// For a backup that was first imported without saying whose it is. The text must be the same, or a stranger's
    /// record could take the standing of one of the user's by its uid.
    pub fn restore_standing(&self, draft: &Draft, reach: Reach) -> Result<()> {
        let Some(head) = self.id_of(&draft.uid)?.map(|id| self.head(id, reach)).transpose()?.flatten() else {
            return Ok(());
        };
        if head.maker == Maker::Import && self.content(head.brief.id)? == draft.content {
            let standing = &draft.standing;
            self.run(
                "UPDATE records SET origin = ?2, approved = approved OR ?3, pinned = pinned OR ?4, maker = 'backup' WHERE id = ?1",
                (head.brief.id, standing.origin.as_str(), standing.approved, standing.pinned),
            )?;
        }
        Ok(())
    }
}
