//! Watching memory: the feed, the activity chart, and waiting for a change.

use super::call::Call;
use crate::retrieve::search::{self, Request};
use crate::store::{Db, Filter, Head};
use memward_config::Trust;
use memward_protocol::feed::{Activity, Entry, Feed, Period, Revision, Seen, Selection};
use memward_protocol::search::{Brief, Search};
use memward_protocol::{limits, problem::Problem, record::Within};

pub async fn feed(call: Call) -> Result<Feed, Problem> {
    let (within, wanted, selection): (Within, Search, Selection) = (call.query()?, call.query()?, call.query()?);
    let ids = selection.ids.map(|ids| ids.split_terminator(',').map(str::parse).collect::<Result<Vec<i64>, _>>());
    let ids = ids.transpose().map_err(|_| Problem::invalid("ids are numbers, separated by commas"))?;
    let (limit, strict) = (call.limit(), call.state.settings.current().context.trust == Trust::Strict);
    let read = move |db: &Db| {
        let request = Request::new(&wanted, db.reach(&within, limit)?)?;
        let (reach, mut fragments) = (request.filter.reach, Vec::new());
        let selected = if selection.held_back { Some(db.held_back(reach, strict)?) } else { ids };
        let page: Vec<i64> = match &selected {
            Some(ids) => ids.iter().copied().skip(request.offset).take(request.limit).collect(),
            None => {
                let ids;
                (ids, fragments) = search::run(db, &request)?.into_iter().map(|hit| (hit.id, hit.fragment)).unzip();
                ids
            }
        };
        let mut fragments = fragments.into_iter();
        let entry = |Head { brief, session, agent, branch, .. }| {
            let matched = fragments.next().filter(|fragment| !fragment.is_empty());
            let fragment = matched
                .map_or_else(|| db.content(brief.id).map(|content| memward_memory::search::gist(&content)), Ok)?;
            Ok(Entry { brief: Brief { fragment, ..brief }, session, agent, branch })
        };
        let records = db
            .matching(&page, &Filter::new(reach, &[]))?
            .into_iter()
            .map(entry)
            .collect::<crate::store::Result<_>>()?;
        Ok(Feed { records, total: selected.map(|ids| ids.len()) })
    };
    Ok(call.state.store.read(read).await?)
}

pub async fn activity(call: Call) -> Result<Activity, Problem> {
    let (within, Period { since, utc_offset }, limit): (Within, _, _) = (call.query()?, call.query()?, call.limit());
    let since = since.as_deref().map(memward_protocol::when::parse).transpose().map_err(Problem::invalid)?;
    let read = move |db: &Db| db.activity(db.reach(&within, limit)?, since.unwrap_or_default(), utc_offset);
    Ok(Activity { days: call.state.store.read(read).await? })
}

pub async fn changes(call: Call) -> Result<Revision, Problem> {
    let (Seen { after }, mut revisions) = (call.query()?, call.state.store.revisions());
    let _ = tokio::time::timeout(limits::CHANGES_WAIT, revisions.wait_for(|now| Some(*now) != after)).await;
    Ok(Revision { revision: *revisions.borrow() })
}
