//! Reading records without their text: by id, by filter, and in order of time.

use super::{Db, Direction, ProjectId, Reach, Result, json, json_at, name_at, optional_name_at, sql_count, time_at};
use jiff::Timestamp;
use memward_memory::record::{Head, RecordId};
use memward_memory::turn::TurnId;
use memward_protocol::feed::DayCount;
use memward_protocol::record::{Kind, Origin, RecordType, Standing};
use rusqlite::{Row, ToSql};

const HEADS: &str =
    "SELECT r.id, r.uid, r.kind, r.type, r.headline, r.created_at, p.name, r.origin, r.speaker, r.exposed,
    r.exposed_earlier, r.approved, r.pinned, r.dead_end, r.unfinished, r.superseded_by, r.file_hashes, r.session, r.agent,
    r.branch, r.maker, r.turn_id, r.version, r.quoted_by, r.hidden, r.corrected_through, r.promoted
    FROM records r CROSS JOIN projects p ON p.id = r.project_id";

fn head(row: &Row) -> rusqlite::Result<Head> {
    Ok(Head {
        id: RecordId(row.get(0)?),
        uid: row.get(1)?,
        kind: name_at(row, 2)?,
        record_type: name_at(row, 3)?,
        title: row.get(4)?,
        created_at: time_at(row, 5)?,
        project: row.get(6)?,
        standing: Standing {
            origin: name_at(row, 7)?,
            speaker: optional_name_at(row, 8)?,
            exposed: row.get(9)?,
            exposed_earlier: row.get(10)?,
            approved: row.get(11)?,
            pinned: row.get(12)?,
            hidden: row.get(24)?,
            promoted: row.get(26)?,
        },
        dead_end: row.get(13)?,
        unfinished: row.get(14)?,
        superseded_by: row.get::<_, Option<i64>>(15)?.map(RecordId),
        file_hashes: json_at(row, 16)?,
        session: row.get(17)?,
        agent: row.get(18)?,
        branch: row.get(19)?,
        maker: name_at(row, 20)?,
        turn: row.get::<_, Option<i64>>(21)?.map(TurnId),
        version: row.get(22)?,
        quoted_by: row.get(23)?,
        corrected_through: time_at(row, 25).ok(),
    })
}

/// An empty list and `None` let everything through.
#[derive(Clone, Debug)]
pub struct Filter {
    pub reach: Reach,
    pub kinds: Vec<Kind>,
    pub types: Vec<RecordType>,
    pub origins: Vec<Origin>,
    pub concepts: Vec<String>,
    pub file: Option<String>,
    pub agent: Option<String>,
    pub session: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub hidden: Option<bool>,
    pub pinned: Option<bool>,
    pub ids: Vec<i64>,
}

/// SQL conditions with their values. The SQL is fixed text; the caller's text is only ever a value.
#[derive(Default)]
struct Conditions {
    sql: String,
    values: Vec<Box<dyn ToSql>>,
}

impl Conditions {
    fn and(mut self, sql: &'static str, value: Option<impl ToSql + 'static>) -> Self {
        if let Some(value) = value {
            self.values.push(Box::new(value));
            self.sql += &format!(" AND {}", sql.replace('?', &format!("?{}", self.values.len())));
        }
        self
    }
}

impl Filter {
    pub fn new(reach: Reach, kinds: &[Kind]) -> Self {
        Self {
            reach,
            kinds: kinds.into(),
            types: vec![],
            origins: vec![],
            concepts: vec![],
            file: None,
            agent: None,
            session: None,
            since: None,
            until: None,
            hidden: None,
            pinned: None,
            ids: vec![],
        }
    }

    fn conditions(&self) -> Conditions {
        fn list<T: serde::Serialize>(items: &[T]) -> Option<String> {
            (!items.is_empty()).then(|| json(&items))
        }
        // No name of a kind, a type or an origin is part of another, so `instr` is a test of membership.
        Conditions::default()
            .and("r.project_id = ?", self.reach.project())
            .and("instr(?, r.kind)", list(&self.kinds))
            .and("instr(?, r.type)", list(&self.types))
            .and("instr(?, r.origin)", list(&self.origins))
            .and("r.hidden = ?", self.hidden)
            .and("r.pinned = ?", self.pinned)
            .and("r.id IN (SELECT value FROM json_each(?))", list(&self.ids))
            .and("r.agent = ?", self.agent.clone())
            .and("r.session = ?", self.session.clone())
            .and("r.created_at >= ?", self.since.map(Timestamp::as_microsecond))
            .and("r.created_at <= ?", self.until.map(Timestamp::as_microsecond))
            .and(
                "EXISTS (SELECT 1 FROM bodies, json_each(content, '$.concepts') c
                         WHERE record_id = r.id AND c.value IN (SELECT value FROM json_each(?)))",
                list(&self.concepts),
            )
            .and(
                "EXISTS (SELECT 1 FROM bodies, json_each(content, '$.files_modified') f WHERE record_id = r.id AND instr(f.value, ?)
                   UNION ALL SELECT 1 FROM bodies, json_each(content, '$.files_read') f WHERE record_id = r.id AND instr(f.value, ?))",
                self.file.clone(),
            )
    }
}

impl Db {
    fn heads(&self, conditions: Conditions, order: &str, offset: usize, limit: usize) -> Result<Vec<Head>> {
        let Conditions { sql, mut values } = conditions;
        let sql = format!("{HEADS} WHERE 1{sql} {order} LIMIT ?{} OFFSET ?{}", values.len() + 1, values.len() + 2);
        values.extend([limit, offset].map(|count| Box::new(sql_count(count)) as Box<dyn ToSql>));
        self.all(&sql, rusqlite::params_from_iter(values), head)
    }

    pub fn head(&self, id: RecordId, reach: Reach) -> Result<Option<Head>> {
        self.matching(&[id], &Filter::new(reach, &[])).map(|mut heads| heads.pop())
    }

    pub fn head_by_uid(&self, uid: &str, reach: Reach) -> Result<Option<Head>> {
        self.id_of(uid)?.map_or(Ok(None), |id| self.head(id, reach))
    }

    pub fn heads_of(&self, ids: &[RecordId]) -> Result<Vec<Head>> {
        self.matching(ids, &Filter::new(Reach::All, &[]))
    }

    /// Those of `ids` that pass the filter, in the order given.
    pub fn matching(&self, ids: &[RecordId], filter: &Filter) -> Result<Vec<Head>> {
        let Conditions { sql, values } = filter.conditions();
        let mut statement =
            self.connection.prepare_cached(&format!("{HEADS} WHERE 1{sql} AND r.id = ?{}", values.len() + 1))?;
        let mut heads = Vec::new();
        for id in ids {
            let values = values.iter().map(|value| &**value).chain([&id.0 as &dyn ToSql]);
            heads.extend(statement.query_map(rusqlite::params_from_iter(values), head)?.next().transpose()?);
        }
        Ok(heads)
    }

    pub fn newest(&self, filter: &Filter, offset: usize, limit: usize) -> Result<Vec<Head>> {
        self.heads(filter.conditions(), "ORDER BY r.created_at DESC, r.id DESC", offset, limit)
    }

    pub fn oldest(&self, filter: &Filter, offset: usize, limit: usize) -> Result<Vec<Head>> {
        self.heads(filter.conditions(), "ORDER BY r.created_at, r.id", offset, limit)
    }

    /// The records on one side of a place in time, the nearest first. No record need be there any longer.
    pub fn beyond(
        &self,
        filter: &Filter,
        at: Timestamp,
        id: RecordId,
        side: Direction,
        limit: usize,
    ) -> Result<Vec<Head>> {
        let place = Some(json(&(at.as_microsecond(), id.0)));
        let mut filter = filter.clone();
        let (sql, order) = match side {
            Direction::Earlier => {
                filter.until = Some(filter.until.map_or(at, |until| until.min(at)));
                ("(r.created_at, r.id) < (? ->> 0, ? ->> 1)", "ORDER BY r.created_at DESC, r.id DESC")
            }
            Direction::Later => {
                filter.since = filter.since.max(Some(at));
                ("(r.created_at, r.id) > (? ->> 0, ? ->> 1)", "ORDER BY r.created_at, r.id")
            }
        };
        self.heads(filter.conditions().and(sql, place), order, 0, limit)
    }

    /// In the order of their ids, which no later write disturbs.
    pub fn after_id(&self, filter: &Filter, id: RecordId, limit: usize) -> Result<Vec<Head>> {
        // The plus signs keep SQLite on the table's own order; an index would sort the whole project for each page.
        let mut conditions = filter.conditions().and("r.id > ?", Some(id.0));
        conditions.sql =
            conditions.sql.replace("r.project_id", "+r.project_id").replace("r.created_at", "+r.created_at");
        self.heads(conditions, "ORDER BY r.id", 0, limit)
    }

    /// The records of the anchor's project just before it and just after it, with the anchor, oldest first.
    pub fn around(&self, anchor: Head, before: usize, after: usize) -> Result<Vec<Head>> {
        let reach = self.project_of(anchor.id)?.map_or(Reach::NOTHING, Reach::One);
        let filter = Filter { hidden: Some(false), ..Filter::new(reach, Kind::RECORDS) };
        let mut heads = self.beyond(&filter, anchor.created_at, anchor.id, Direction::Earlier, before)?;
        let later = self.beyond(&filter, anchor.created_at, anchor.id, Direction::Later, after)?;
        heads.reverse();
        heads.push(anchor);
        heads.extend(later);
        Ok(heads)
    }

    pub fn summary_of(&self, project: ProjectId, session: &str) -> Result<Option<Head>> {
        let sql = "SELECT id FROM records INDEXED BY records_by_session
                   WHERE session = ?1 AND project_id = ?2 AND kind = 'summary' ORDER BY created_at DESC LIMIT 1";
        Ok(self.heads_of(&self.record_ids(sql, (session, project))?)?.pop())
    }

    pub fn latest_summaries(&self, project: ProjectId, limit: usize) -> Result<Vec<Head>> {
        let conditions =
            Conditions::default().and("r.kind = 'summary' AND NOT r.hidden AND r.project_id = ?", Some(project));
        self.heads(conditions, "ORDER BY r.created_at DESC, r.id DESC", 0, limit)
    }

    /// Those that still stand, and are not unapproved outside text.
    pub fn latest_observations(&self, project: ProjectId, limit: usize) -> Result<Vec<Head>> {
        let conditions = Conditions::default().and("r.kind = 'observation' AND r.superseded_by IS NULL AND NOT r.hidden AND (r.origin != 'external' OR r.approved) AND r.project_id = ?", Some(project));
        self.heads(conditions, "ORDER BY r.created_at DESC, r.id DESC", 0, limit)
    }

    /// Pinned records and the user's own, the pinned ones first and then the newest.
    pub fn notes(&self, project: ProjectId, limit: usize) -> Result<Vec<Head>> {
        // The condition is spelled as its partial index spells it, or SQLite would not use that.
        let sql = "(pinned OR (origin = 'user' AND kind = 'observation')) AND NOT hidden AND NOT promoted AND r.project_id = ?";
        self.heads(Conditions::default().and(sql, Some(project)), "ORDER BY r.pinned DESC, r.created_at DESC", 0, limit)
    }

    /// What outlasts the recent: notes, pinned records, decisions and dead ends.
    pub fn lasting(&self, project: ProjectId, limit: usize) -> Result<Vec<Head>> {
        let mut heads = self.notes(project, limit)?;
        let sql = "(maker = 'note' AND turn_id IS NULL OR maker = 'backup' AND session IS NULL) AND NOT hidden AND r.project_id = ?";
        let saved = Conditions::default().and(sql, Some(project));
        heads.extend(self.heads(saved, "ORDER BY r.created_at DESC", 0, limit)?.into_iter().filter(Head::is_note));
        // Left to itself, SQLite would read through all of the project's observations.
        let sql = "SELECT id FROM records INDEXED BY records_decided
                   WHERE kind = 'observation' AND (type = 'decision' OR dead_end) AND NOT hidden AND project_id = ?1
                   ORDER BY created_at DESC LIMIT ?2";
        heads.extend(self.heads_of(&self.record_ids(sql, (project, sql_count(limit)))?)?);
        Ok(heads)
    }

    /// The ids of the two observations before a record in its session and the two after, each with its distance.
    pub fn neighbours(&self, head: &Head) -> Result<Vec<(RecordId, usize)>> {
        const BEFORE: &str = "SELECT id FROM records INDEXED BY records_by_session WHERE session = ?1 AND project_id = ?2
            AND created_at <= ?3 AND (created_at < ?3 OR id < ?4) AND kind = 'observation' ORDER BY created_at DESC, id DESC LIMIT 2";
        const AFTER: &str = "SELECT id FROM records INDEXED BY records_by_session WHERE session = ?1 AND project_id = ?2
            AND created_at >= ?3 AND (created_at > ?3 OR id > ?4) AND kind = 'observation' ORDER BY created_at, id LIMIT 2";
        let mut neighbours = Vec::new();
        if head.session.is_none() || head.kind != Kind::Observation {
            return Ok(neighbours);
        }
        let project = self.project_of(head.id)?;
        for sql in [BEFORE, AFTER] {
            let ids = self.record_ids(sql, (&head.session, project, head.created_at.as_microsecond(), head.id.0))?;
            neighbours.extend(ids.into_iter().zip(1..));
        }
        Ok(neighbours)
    }

    /// The observations of each day and type. `utc_offset` is in minutes.
    pub fn activity(&self, reach: Reach, since: Timestamp, utc_offset: i16) -> Result<Vec<DayCount>> {
        self.all(
            "SELECT coalesce(date(created_at / 1000000 + ?3 * 60, 'unixepoch'), ''), type, count(*) FROM records
             WHERE created_at >= ?2 AND (?1 IS NULL OR project_id = ?1) AND kind = 'observation' GROUP BY 1, 2",
            (reach, since.as_microsecond(), utc_offset),
            |row| Ok(DayCount { day: row.get(0)?, record_type: name_at(row, 1)?, count: row.get(2)? }),
        )
    }
}
