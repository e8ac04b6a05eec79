//! Working out all that a request to forget takes with it. Nothing here writes.

use super::{Db, Filter, ProjectId, Reach, Result, json};
use jiff::Timestamp;
use memward_memory::record::{Head, Maker, RecordId};
use memward_memory::turn::TurnId;
use memward_protocol::record::Kind;
use std::collections::{BTreeMap, BTreeSet};

/// Why something is erased.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Cause {
    /// It never comes back, and other machines erase it too.
    #[default]
    Request,
    /// It may come back from a backup, and other machines keep it as long as their own settings say.
    Age,
}

#[derive(Clone, Default)]
pub struct ForgetPlan {
    pub cause: Cause,
    pub records: BTreeSet<RecordId>,
    pub turns: BTreeSet<TurnId>,
    /// The summaries that are drawn again without what goes, each with one of the turns of its session.
    pub rewritten: BTreeMap<RecordId, TurnId>,
    /// The summaries that go for their own sake, and not because a turn of theirs does. They must not be drawn again.
    pub unwanted: BTreeSet<RecordId>,
    /// Branches whose names go, each with what is labelled so.
    pub branches: BTreeMap<String, Labelled>,
    /// The project of each past injection that holds the words that were asked for.
    pub injections: Vec<ProjectId>,
}

#[derive(Clone, Default)]
pub struct Labelled {
    pub records: Vec<RecordId>,
    pub turns: Vec<TurnId>,
}

impl ForgetPlan {
    /// Adds a record that was itself asked for.
    pub fn add(&mut self, head: &Head) {
        self.records.insert(head.id);
        if head.kind == Kind::Summary {
            self.rewritten.remove(&head.id);
            self.unwanted.insert(head.id);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.turns.is_empty() && self.branches.is_empty()
    }
}

fn json_ids(ids: impl IntoIterator<Item = i64>) -> String {
    json(&Vec::from_iter(ids))
}

impl Db {
    /// Widens the records and the turns to every part of each turn behind them, and to all that was drawn from those.
    /// A turn's records quote one conversation, so one cannot go without the others.
    pub fn forget_plan(&self, heads: &[Head], turns: Vec<TurnId>) -> Result<ForgetPlan> {
        let named = heads.iter().filter_map(|head| head.turn).chain(turns);
        let turns = self.turn_ids(
            "WITH named AS MATERIALIZED (
                 SELECT DISTINCT session_id, coalesce(opening_id, t.id) AS opening
                 FROM json_each(?1) j CROSS JOIN turns t ON t.id = j.value)
             SELECT id FROM turns WHERE session_id IN (SELECT session_id FROM named)
                 AND +coalesce(opening_id, id) IN (SELECT opening FROM named)",
            [json_ids(named.map(|turn| turn.0))],
        )?;
        let mut plan = ForgetPlan { turns: turns.into_iter().collect(), ..ForgetPlan::default() };
        heads.iter().for_each(|head| plan.add(head));
        for turn in &plan.turns {
            plan.records.extend(self.members_of_turn(*turn)?);
        }
        self.add_summaries(&mut plan)?;
        // A backup from before there was a conversation has no turns, but its summaries quote its records all the same.
        let mut sessions = BTreeSet::new();
        for head in heads.iter().filter(|head| head.maker == Maker::Backup && head.turn.is_none()) {
            if let Some(session) = &head.session
                && let Some(project) = self.project_of(head.id)?
                && sessions.insert((project.0, session))
            {
                let summaries = self.summaries_of(project, session)?.into_iter();
                plan.records.extend(summaries.filter(|head| head.maker == Maker::Backup).map(|head| head.id));
            }
        }
        Ok(plan)
    }

    /// The extractor draws a session's summary again if other turns are left. Any other summary of the session, such as
    /// an edited, a restored or a merged one, would go on quoting what was forgotten.
    fn add_summaries(&self, plan: &mut ForgetPlan) -> Result<()> {
        let sessions: Vec<(ProjectId, String, String, i64, bool)> = self.all(
            "SELECT s.project_id, s.name, s.uid, max(t.id), sum(t.digest IS NOT NULL)
                 < (SELECT count(*) FROM turns WHERE session_id = s.id AND digest IS NOT NULL)
             FROM json_each(?1) j CROSS JOIN turns t ON t.id = j.value JOIN sessions s ON s.id = t.session_id GROUP BY s.id",
            [json_ids(plan.turns.iter().map(|turn| turn.0))],
            |row| row.try_into(),
        )?;
        for (project, name, session_uid, turn, has_turns_left) in sessions {
            for summary in self.summaries_of(project, &name)? {
                plan.unwanted.remove(&summary.id);
                if has_turns_left
                    && summary.maker == Maker::Extractor
                    && summary.uid == self.summary_uid(&session_uid)?
                {
                    plan.records.remove(&summary.id);
                    plan.rewritten.insert(summary.id, TurnId(turn));
                } else {
                    plan.records.insert(summary.id);
                }
            }
        }
        Ok(())
    }

    fn summaries_of(&self, project: ProjectId, session: &str) -> Result<Vec<Head>> {
        let sql = "SELECT id FROM records INDEXED BY records_by_session
                   WHERE session = ?1 AND project_id = ?2 AND kind = 'summary'";
        self.heads_of(&self.record_ids(sql, (session, project))?)
    }

    /// The records that would be current again, because all that replaced them goes.
    pub fn revived_by(&self, plan: &ForgetPlan) -> Result<Vec<RecordId>> {
        let mut ids = self.record_ids(
            "WITH RECURSIVE going AS MATERIALIZED (SELECT value AS id FROM json_each(?1)),
             chain (id) AS (
                 SELECT r.id FROM going CROSS JOIN records r ON r.id = going.id WHERE r.superseded_by IS NULL
                 UNION SELECT r.id FROM chain JOIN records r ON r.superseded_by = chain.id WHERE +chain.id IN going)
             SELECT id FROM chain",
            [json_ids(plan.records.iter().map(|id| id.0))],
        )?;
        ids.retain(|id| !plan.records.contains(id));
        Ok(ids)
    }

    pub fn projects_of(&self, ids: &BTreeSet<RecordId>) -> Result<Vec<ProjectId>> {
        self.column(
            "SELECT DISTINCT project_id FROM json_each(?1) j CROSS JOIN records r ON r.id = j.value",
            [json_ids(ids.iter().map(|id| id.0))],
        )
    }

    /// Those of the records that are not passages.
    pub fn without_passages(&self, ids: &BTreeSet<RecordId>) -> Result<Vec<RecordId>> {
        self.record_ids(
            "SELECT r.id FROM json_each(?1) j CROSS JOIN records r ON r.id = j.value WHERE kind != 'passage'",
            [json_ids(ids.iter().map(|id| id.0))],
        )
    }

    /// Every branch that labels a record or a turn.
    pub fn branches(&self, reach: Reach) -> Result<BTreeMap<String, Labelled>> {
        let mut branches = BTreeMap::<String, Labelled>::new();
        let labels = |sql| self.all(sql, [reach], |row| <(String, i64)>::try_from(row));
        for (branch, id) in
            labels("SELECT branch, id FROM records WHERE branch IS NOT NULL AND (?1 IS NULL OR project_id = ?1)")?
        {
            branches.entry(branch).or_default().records.push(RecordId(id));
        }
        for (branch, id) in labels(
            "SELECT branch, t.id FROM turns t JOIN sessions s ON s.id = t.session_id
             WHERE branch IS NOT NULL AND (?1 IS NULL OR project_id = ?1)",
        )? {
            branches.entry(branch).or_default().turns.push(TurnId(id));
        }
        Ok(branches)
    }

    /// The turns that still hold text and lie within the filter's project, session, agent and dates.
    pub fn turns_matching(&self, filter: &Filter) -> Result<Vec<TurnId>> {
        let since = filter.since.map(Timestamp::as_microsecond);
        let until = filter.until.map(Timestamp::as_microsecond);
        self.turn_ids(
            "SELECT t.id FROM turns t JOIN sessions s ON s.id = t.session_id
             WHERE (NOT emptied OR digest IS NOT NULL) AND (?1 IS NULL OR project_id = ?1) AND (?2 IS NULL OR name = ?2)
               AND (?3 IS NULL OR agent = ?3) AND (?4 IS NULL OR started_at >= ?4) AND (?5 IS NULL OR started_at <= ?5)",
            (filter.reach, &filter.session, &filter.agent, since, until),
        )
    }

    /// The words and paths of a turn's raw events and of its digest.
    pub fn turn_text(&self, turn: TurnId) -> Result<String> {
        let parts: Vec<String> = self.column(
            "SELECT iif(part.path = '$.files', part.key, part.atom) FROM events, json_tree(action) part
             WHERE turn_id = ?1 AND (part.type = 'text' OR part.path = '$.files')
               AND part.key NOT IN ('kind', 'class', 'speaker')
             UNION ALL SELECT atom FROM turns t, json_tree(t.digest) WHERE t.id = ?1 AND type = 'text'",
            [turn.0],
        )?;
        Ok(parts.join("\n"))
    }
}
