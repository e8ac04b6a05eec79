//! One method for each route that the client uses. `docs/api.md` describes the routes.

use super::api::query_string;
use super::{Api, Result};
use hyper::Method;
use memward_protocol::admin::{
    AuditLog, AuditQuery, Forget, Forgotten, Issued, KeyAction, KeyAnswer, SpoolKey, TokenList, TokenTerms,
};
use memward_protocol::compression::{Lease, LeaseRequest, NewSecret, Provider, Secret, Secrets, WorkerReport};
use memward_protocol::embeddings::ModelPart;
use memward_protocol::event::{Delivery, Flushed, Receipt, SessionAddress, TurnFiles};
use memward_protocol::feed::{Activity, Feed, Period, Revision, Seen, Selection};
use memward_protocol::project::{Placement, Project, ProjectChange, Projects, Repository};
use memward_protocol::recall::{Ask, Injection, Recall};
use memward_protocol::record::{Amendment, Note, Promotion, Record, Records, Within};
use memward_protocol::search::{Asker, Brief, Results, Search, Timeline};
use memward_protocol::settings::SettingList;
use memward_protocol::status::Status;
use memward_protocol::sync::{Batch, ChangePage, ChangeRange, Merged, Sifted, SyncState, SyncStep};
use memward_protocol::transfer::{Choice, Cursor, Erased, ExportPage, Fingerprints, Import, Imported, Part};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::IgnoredAny;
use serde_json::Value;

/// `Api` posts to this route by itself, when the system service does not know its token.
pub(super) const ENROLMENT: &str = "/v1/enrolment";

/// Capture.
impl Api {
    /// Returns once the events are on disk.
    pub fn deliver(&mut self, delivery: &Delivery) -> Result<Receipt> {
        self.post("/v1/events", delivery)
    }

    pub fn turn_files(&mut self, session: &SessionAddress) -> Result<TurnFiles> {
        self.get("/v1/turn-files", session)
    }

    pub fn flush(&mut self) -> Result<Flushed> {
        self.post("/v1/flush", &())
    }

    pub fn spool_key(&mut self) -> Result<SpoolKey> {
        self.get("/v1/spool-key", &())
    }
}

/// Retrieval.
impl Api {
    pub fn search(&mut self, within: &Within, search: &Search) -> Result<Results> {
        self.get("/v1/search", &(within, search))
    }

    /// The same, counted as an agent's use of memory.
    pub fn search_for_agent(&mut self, within: &Within, search: &Search) -> Result<Results> {
        self.get("/v1/search", &(within, search, Asker { by_agent: true }))
    }

    pub fn rules(&mut self, within: &Within) -> Result<Results> {
        self.get("/v1/rules", within)
    }

    pub fn timeline(&mut self, around: &Timeline) -> Result<Records<Brief>> {
        self.get("/v1/timeline", around)
    }

    pub fn recall(&mut self, ask: &Ask) -> Result<Recall> {
        self.post("/v1/recall", ask)
    }

    pub fn note_injection(&mut self, injection: &Injection) -> Result<()> {
        self.post::<IgnoredAny>("/v1/injections", injection).map(drop)
    }

    pub fn feed(&mut self, within: &Within, search: &Search, selection: &Selection) -> Result<Feed> {
        self.get("/v1/feed", &(within, search, selection))
    }

    pub fn activity(&mut self, within: &Within, period: &Period) -> Result<Activity> {
        self.get("/v1/activity", &(within, period))
    }

    /// Waits for the store to change, or for the daemon's own time limit.
    pub fn changes(&mut self, seen: &Seen) -> Result<Revision> {
        self.get("/v1/changes", seen)
    }
}

/// Records.
impl Api {
    pub fn record(&mut self, id: i64) -> Result<Record> {
        self.get(&record_path(id), &())
    }

    /// The same, counted as an agent's use of memory.
    pub fn record_for_agent(&mut self, id: i64) -> Result<Record> {
        self.get(&record_path(id), &Asker { by_agent: true })
    }

    pub fn remember(&mut self, note: &Note) -> Result<Record> {
        self.post("/v1/records", note)
    }

    /// It is refused unless the record is `within`.
    pub fn promotion(&mut self, id: i64, within: &Within) -> Result<Promotion> {
        self.get(&format!("{}/promotion", record_path(id)), within)
    }

    pub fn amend(&mut self, id: i64, amendment: &Amendment) -> Result<Record> {
        self.send(Method::PATCH, &record_path(id), amendment)
    }

    /// Only lists what would go, unless the request is `confirmed`.
    pub fn forget(&mut self, request: &Forget) -> Result<Forgotten> {
        self.post("/v1/forget", request)
    }

    /// Lists what is older than `time`, in all projects.
    pub fn older_than(&mut self, time: jiff::Timestamp) -> Result<Forgotten> {
        let matching = Search { until: Some(time.to_string()), ..Search::default() };
        self.forget(&Forget { matching, ..Forget::default() })
    }
}

fn record_path(id: i64) -> String {
    format!("/v1/records/{id}")
}

const PROJECTS: &str = "/v1/projects";

/// Projects.
impl Api {
    pub fn projects(&mut self) -> Result<Projects> {
        self.get(PROJECTS, &())
    }

    /// Finds or makes the project that an import goes to.
    pub fn place_project(&mut self, placement: &Placement) -> Result<Project> {
        self.post(PROJECTS, placement)
    }

    /// `seen` is the repository in a folder that is linked.
    pub fn change_project(&mut self, name: &str, change: &ProjectChange, seen: &Repository) -> Result<Project> {
        self.send(Method::PATCH, &format!("{}?{}", member(PROJECTS, name), query_string(seen)), change)
    }

    pub fn forget_project(&mut self, name: &str) -> Result<()> {
        self.delete(&member(PROJECTS, name))
    }
}

const FINGERPRINTS: &str = "/v1/fingerprints";

/// Export and import.
impl Api {
    pub fn export(
        &mut self,
        within: &Within,
        filters: &Search,
        choice: &Choice,
        cursor: &Cursor,
    ) -> Result<ExportPage> {
        self.get("/v1/export", &(within, filters, choice, cursor))
    }

    pub fn import(&mut self, batch: &Import) -> Result<Imported> {
        self.post("/v1/import", batch)
    }

    pub fn fingerprints(&mut self, part: &Part) -> Result<Fingerprints> {
        self.get(FINGERPRINTS, part)
    }

    pub fn add_fingerprints(&mut self, fingerprints: &Fingerprints) -> Result<Erased> {
        self.post(FINGERPRINTS, fingerprints)
    }
}

const SYNC: &str = "/v1/sync";

/// Sync.
impl Api {
    pub fn sync_state(&mut self) -> Result<SyncState> {
        self.get(SYNC, &())
    }

    pub fn sync_step(&mut self, step: &SyncStep) -> Result<Merged> {
        self.post(SYNC, step)
    }

    pub fn sync_changes(&mut self, range: &ChangeRange) -> Result<ChangePage> {
        self.get("/v1/sync/changes", range)
    }

    pub fn sync_sift(&mut self, batch: &Batch) -> Result<Sifted> {
        self.post("/v1/sync/sift", batch)
    }
}

const SETTINGS: &str = "/v1/settings";

/// Settings.
impl Api {
    /// The values in force, nested as in `config.toml`.
    pub fn settings(&mut self) -> Result<Value> {
        self.get(SETTINGS, &())
    }

    /// Saves all of `nested` or none of it, and returns the values in force. A null removes a value.
    pub fn change_settings(&mut self, nested: &Value) -> Result<Value> {
        self.send(Method::PATCH, SETTINGS, nested)
    }

    pub fn setting_sources(&mut self) -> Result<SettingList> {
        self.get("/v1/settings/sources", &())
    }
}

const SECRETS: &str = "/v1/secrets";
const LEASES: &str = "/v1/leases";

/// Providers.
impl Api {
    pub fn secrets(&mut self) -> Result<Secrets> {
        self.get(SECRETS, &())
    }

    pub fn set_secret(&mut self, provider: Provider, secret: &NewSecret) -> Result<Secret> {
        self.send(Method::PUT, &member(SECRETS, provider.as_str()), secret)
    }

    pub fn remove_secret(&mut self, provider: Provider) -> Result<()> {
        self.delete(&member(SECRETS, provider.as_str()))
    }

    /// Calls the provider once, on sample text.
    pub fn test_provider(&mut self) -> Result<()> {
        self.post::<IgnoredAny>("/v1/compression/test", &()).map(drop)
    }

    pub fn lease(&mut self, request: &LeaseRequest) -> Result<Lease> {
        self.post(LEASES, request)
    }

    pub fn return_lease(&mut self, id: i64, report: &WorkerReport) -> Result<()> {
        self.post::<IgnoredAny>(&format!("{LEASES}/{id}"), report).map(drop)
    }
}

const EMBEDDINGS: &str = "/v1/embeddings";

/// Search by meaning.
impl Api {
    pub fn send_model_part(&mut self, part: &ModelPart) -> Result<()> {
        self.send::<IgnoredAny>(Method::PUT, EMBEDDINGS, part).map(drop)
    }

    pub fn switch_embeddings_off(&mut self) -> Result<()> {
        self.delete(EMBEDDINGS)
    }
}

const TOKENS: &str = "/v1/tokens";

/// Administration.
impl Api {
    pub fn status(&mut self) -> Result<Status> {
        self.status_of(&Within::default())
    }

    /// The counts are those of one project.
    pub fn status_of(&mut self, within: &Within) -> Result<Status> {
        self.get("/v1/status", within)
    }

    pub fn audit(&mut self, query: &AuditQuery) -> Result<AuditLog> {
        self.get("/v1/audit", query)
    }

    pub fn tokens(&mut self) -> Result<TokenList> {
        self.get(TOKENS, &())
    }

    pub fn create_token(&mut self, terms: &TokenTerms) -> Result<Issued> {
        self.post(TOKENS, terms)
    }

    /// The token is held to the project that is meant `within`. A folder's project is made if it is new.
    pub fn create_token_within(&mut self, within: &Within, terms: &TokenTerms) -> Result<Issued> {
        self.post(&format!("{TOKENS}?{}", query_string(within)), terms)
    }

    pub fn revoke_token(&mut self, name: &str) -> Result<()> {
        self.delete(&member(TOKENS, name))
    }

    pub fn rotate_token(&mut self, name: &str) -> Result<Issued> {
        self.post(&format!("{}/rotation", member(TOKENS, name)), &())
    }

    pub fn act_on_key(&mut self, action: &KeyAction) -> Result<KeyAnswer> {
        self.post("/v1/key", action)
    }

    pub fn end_enrolment(&mut self) -> Result<()> {
        self.delete(ENROLMENT)
    }
}

/// The path of the member `name` of a collection.
fn member(collection: &str, name: &str) -> String {
    format!("{collection}/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}
