//! A search as the API takes it, checked.

use crate::store::{Filter, Reach};
use jiff::{Timestamp, tz::TimeZone};
use memward_memory::search::{Query, vector::Vector};
use memward_protocol::record::Kind;
use memward_protocol::search::{Order, Search};
use memward_protocol::{UnknownName, limits, problem::Problem, text, when};
use std::str::FromStr;

pub struct Request {
    /// `None` lists records by time.
    pub query: Option<Query>,
    /// The query's vector, if search by meaning is on.
    pub meaning: Option<Vector>,
    pub filter: Filter,
    pub order: Order,
    pub offset: usize,
    pub limit: usize,
}

impl Request {
    pub fn new(search: &Search, meaning: Option<Vector>, reach: Reach) -> Result<Self, Problem> {
        let limit = search.limit.unwrap_or(20);
        if !(1..=limits::SEARCH_RESULTS).contains(&limit) {
            return Err(Problem::invalid(format!(
                "the limit must be from 1 to {}: use an offset for more",
                limits::SEARCH_RESULTS
            )));
        }
        let mut filter = Self::filter(search, reach)?;
        filter.hidden = Some(search.hidden);
        let typed = given(&search.query).filter(|typed| *typed != "*");
        if filter.kinds.is_empty() {
            filter.kinds = vec![Kind::Observation, Kind::Summary];
            // Words are looked for in the conversation too. It has no types, and would drown a list of what is recent.
            if typed.is_some() && filter.types.is_empty() {
                filter.kinds.push(Kind::Passage);
            }
        }
        let parse = if meaning.is_some() { Query::parse_loosely } else { Query::parse };
        Ok(Self {
            query: typed.map(|typed| parse(text::head(typed, limits::QUERY_BYTES))),
            meaning,
            filter,
            order: search.order.unwrap_or(Order::Relevance),
            offset: search.offset.unwrap_or(0),
            limit,
        })
    }

    pub fn filter(search: &Search, reach: Reach) -> Result<Filter, Problem> {
        Ok(Filter {
            reach,
            kinds: names(&search.kind)?,
            types: names(&search.record_type)?,
            origins: names(&search.origin)?,
            concepts: items(&search.concept).map(String::from).collect(),
            file: given(&search.file).map(|path| path.trim_start_matches("./").into()),
            agent: given(&search.agent).map(String::from),
            session: given(&search.session).map(String::from),
            since: given(&search.since)
                .map(|text| when::since(text, &TimeZone::UTC, Timestamp::now()))
                .transpose()
                .map_err(Problem::invalid)?,
            hidden: search.hidden.then_some(true),
            until: given(&search.until)
                .map(|text| when::until(text, &TimeZone::UTC, Timestamp::now()))
                .transpose()
                .map_err(Problem::invalid)?,
            pinned: None,
            ids: vec![],
        })
    }
}

fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

fn items(list: &Option<String>) -> impl Iterator<Item = &str> {
    list.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

fn names<T: FromStr<Err = UnknownName>>(list: &Option<String>) -> Result<Vec<T>, Problem> {
    items(list).map(|name| name.parse().map_err(Problem::invalid)).collect()
}
