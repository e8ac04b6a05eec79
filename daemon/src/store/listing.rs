//! Reading records without their text: by id, by filter, and in order of time.

use super::{Db, Maker, ProjectId, Reach, Result, json, json_at, name_at, time_at};
use jiff::Timestamp;
use memward_protocol::feed::DayCount;
use memward_protocol::record::{Kind, Origin, RecordType, Standing};
use memward_protocol::search::Brief;
use rusqlite::{Row, ToSql};

/// All that is known of a record without reading its body.
#[derive(Clone, Debug)]
pub struct Head {
    pub brief: Brief,
    pub project: ProjectId,
    pub session: Option<String>,
    pub agent: Option<String>,
    pub branch: Option<String>,
    pub turn: Option<i64>,
    pub maker: Maker,
}

const HEADS: &str =
    "SELECT r.id, r.uid, r.kind, r.type, r.headline, r.created_at, p.name, r.origin, r.exposed, r.approved,
    r.pinned, r.dead_end, r.unfinished, r.superseded_by, r.file_hashes, r.project_id, r.session, r.agent, r.branch,
    r.maker, r.turn_id FROM records r CROSS JOIN projects p ON p.id = r.project_id";

fn head(row: &Row) -> rusqlite::Result<Head> {
    Ok(Head {
        brief: Brief {
            id: row.get(0)?,
            uid: row.get(1)?,
            kind: name_at(row, 2)?,
            record_type: name_at(row, 3)?,
            title: row.get(4)?,
            created_at: time_at(row, 5)?,
            project: row.get(6)?,
            standing: Standing {
                origin: name_at(row, 7)?,
                exposed: row.get(8)?,
                approved: row.get(9)?,
                pinned: row.get(10)?,
            },
            score: 0.0,
            fragment: String::new(),
            dead_end: row.get(11)?,
            unfinished: row.get(12)?,
            superseded_by: row.get(13)?,
            file_hashes: json_at(row, 14)?,
            changed_since: vec![],
        },
        project: row.get(15)?,
        session: row.get(16)?,
        agent: row.get(17)?,
        branch: row.get(18)?,
        maker: name_at(row, 19)?,
        turn: row.get(20)?,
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
        let (types, origins, concepts) = Default::default();
        Self {
            reach,
            kinds: kinds.into(),
            types,
            origins,
            concepts,
            file: None,
            agent: None,
            session: None,
            since: None,
            until: None,
        }
    }

    fn conditions(&self) -> Conditions {
        fn list<T: serde::Serialize>(items: &[T]) -> Option<String> {
            (!items.is_empty()).then(|| json(&items))
        }
        // No name of a kind, a type or an origin is part of another, so `instr` is a test of membership.
        Conditions::default()
            .and("r.project_id = ?", Some(self.reach).filter(|reach| *reach != Reach::All))
            .and("instr(?, r.kind)", list(&self.kinds))
            .and("instr(?, r.type)", list(&self.types))
            .and("instr(?, r.origin)", list(&self.origins))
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
        values
            .extend([limit, offset].map(|count| Box::new(i64::try_from(count).unwrap_or(i64::MAX)) as Box<dyn ToSql>));
        self.all(&sql, rusqlite::params_from_iter(values), head)
    }

    pub fn head(&self, id: i64, reach: Reach) -> Result<Option<Head>> {
        self.matching(&[id], &Filter::new(reach, &[])).map(|mut heads| heads.pop())
    }

    /// Those of `ids` that pass the filter, in the order given.
    pub fn matching(&self, ids: &[i64], filter: &Filter) -> Result<Vec<Head>> {
        let Conditions { sql, values } = filter.conditions();
        let mut statement = self.0.prepare_cached(&format!("{HEADS} WHERE 1{sql} AND r.id = ?{}", values.len() + 1))?;
        let mut heads = Vec::new();
        for id in ids {
            let values = values.iter().map(|value| &**value).chain([id as &dyn ToSql]);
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

    /// In the order of their ids, which no later write disturbs.
    pub fn after_id(&self, filter: &Filter, id: i64, limit: usize) -> Result<Vec<Head>> {
        // The plus signs keep SQLite on the table's own order; an index would sort the whole project for each page.
        let mut conditions = filter.conditions().and("r.id > ?", Some(id));
        conditions.sql =
            conditions.sql.replace("r.project_id", "+r.project_id").replace("r.created_at", "+r.created_at");
        self.heads(conditions, "ORDER BY r.id", 0, limit)
    }

    /// The records of the anchor's project just before it and just after it, with the anchor, oldest first.
    pub fn around(&self, anchor: Head, before: usize, after: usize) -> Result<Vec<Head>> {
        let (at, id) = (Some(anchor.brief.created_at), Some(anchor.brief.id));
        let filter = Filter::new(Reach::One(anchor.project), &[]);
        let earlier = Filter { until: at, ..filter.clone() }
            .conditions()
            .and("(r.created_at, r.id) < (SELECT created_at, id FROM records WHERE id = ?)", id);
        let later = Filter { since: at, ..filter }
            .conditions()
            .and("(r.created_at, r.id) > (SELECT created_at, id FROM records WHERE id = ?)", id);
        let mut heads = self.heads(earlier, "ORDER BY r.created_at DESC, r.id DESC", 0, before)?;
        heads.reverse();
        heads.push(anchor);
        heads.extend(self.heads(later, "ORDER BY r.created_at, r.id", 0, after)?);
        Ok(heads)
    }

    pub fn latest_summaries(&self, project: ProjectId, limit: usize) -> Result<Vec<Head>> {
        let conditions = Conditions::default().and("r.kind = 'summary' AND r.project_id = ?", Some(project));
        self.heads(conditions, "ORDER BY r.created_at DESC, r.id DESC", 0, limit)
    }

    /// What outlasts the recent: pinned records and the user's own, and decisions and dead ends.
    pub fn lasting(&self, project: ProjectId, limit: usize) -> Result<Vec<Head>> {
        // Each condition is spelled as its partial index spells it, or SQLite would not use that.
        let only = |sql| Conditions::default().and(sql, Some(project));
        let standing = only("(pinned OR (origin = 'user' AND kind = 'observation')) AND r.project_id = ?");
        let decided = only("kind = 'observation' AND (type = 'decision' OR dead_end) AND r.project_id = ?");
        let mut heads = self.heads(standing, "ORDER BY r.pinned DESC, r.created_at DESC", 0, limit)?;
        heads.extend(self.heads(decided, "ORDER BY r.created_at DESC", 0, limit)?);
        Ok(heads)
    }

    /// The ids of the two observations before a record in its session and the two after, each with its distance.
    pub fn neighbours(&self, head: &Head) -> Result<Vec<(i64, usize)>> {
        const BEFORE: &str = "SELECT id FROM records INDEXED BY records_by_session WHERE session = ?1 AND project_id = ?2
            AND created_at <= ?3 AND (created_at < ?3 OR id < ?4) AND kind = 'observation' ORDER BY created_at DESC, id DESC LIMIT 2";
        const AFTER: &str = "SELECT id FROM records INDEXED BY records_by_session WHERE session = ?1 AND project_id = ?2
            AND created_at >= ?3 AND (created_at > ?3 OR id > ?4) AND kind = 'observation' ORDER BY created_at, id LIMIT 2";
        let mut neighbours = Vec::new();
        for sql in
            [BEFORE, AFTER].into_iter().filter(|_| head.session.is_some() && head.brief.kind == Kind::Observation)
        {
            let ids = self.column::<i64>(
                sql,
                (&head.session, head.project, head.brief.created_at.as_microsecond(), head.brief.id),
            )?;
            neighbours.extend(ids.into_iter().zip(1..));
        }
        Ok(neighbours)
    }

    /// External observations that nobody has approved; with `strict`, exposed ones too. The latest come first.
    pub fn held_back(&self, reach: Reach, strict: bool) -> Result<Vec<i64>> {
        self.column(
            "SELECT id FROM records INDEXED BY records_held_back
             WHERE project_id BETWEEN coalesce(?1, 0) AND coalesce(?1, 1e18) AND kind = 'observation'
               AND (origin = 'external' OR exposed) AND NOT approved AND (?2 OR origin = 'external')
               AND superseded_by IS NULL ORDER BY id DESC",
            (reach, strict),
        )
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
