-- Times are microseconds since 1970, UTC. A released migration is never edited: add the next one.

-- Single values: counters, the spool's private key, settings saved through the API.
CREATE TABLE state (name TEXT PRIMARY KEY, value ANY NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE projects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    -- An imported record without a uid is known by it, so a new name doubles nothing.
    first_name TEXT NOT NULL,
    -- Kept up to date on each write, because counting rows takes time that grows with them.
    captured INTEGER NOT NULL DEFAULT 0,
    observations INTEGER NOT NULL DEFAULT 0,
    summaries INTEGER NOT NULL DEFAULT 0,
    prompts INTEGER NOT NULL DEFAULT 0,
    -- The total length of the observations and summaries, for ranking.
    words INTEGER NOT NULL DEFAULT 0,
    last_event_at INTEGER,
    last_injection_at INTEGER
) STRICT;

CREATE TABLE folders (
    path TEXT PRIMARY KEY,
    project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

-- Where the records of another tool's project go, by the fingerprint of its name there.
CREATE TABLE aliases (
    fingerprint BLOB PRIMARY KEY,
    project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL,
    project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- The agent's own id for it.
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    last_at INTEGER NOT NULL,
    -- When its context was last started, cleared or compacted.
    context_since INTEGER NOT NULL DEFAULT 0,
    -- The time of the first event that came from a hook. A transcript adds only what is older.
    hooked_since INTEGER,
    -- The agent has read external text in it.
    exposed INTEGER NOT NULL,
    UNIQUE (project_id, name)
) STRICT;

-- A prompt and the work that followed it, or one part of that if it was long.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL,
    session_id INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    -- The first part, for a later part of a long turn.
    opening_id INTEGER,
    prompted INTEGER NOT NULL,
    branch TEXT,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    events INTEGER NOT NULL DEFAULT 0,
    -- Events that the records do not reflect yet. NULL when the records are up to date.
    pending INTEGER,
    exposed INTEGER NOT NULL DEFAULT 0,
    -- Its raw events have expired or were forgotten, so it can take no more.
    emptied INTEGER NOT NULL DEFAULT 0,
    -- It has events, after `batched_through`, that have not been considered for the model.
    unbatched INTEGER NOT NULL DEFAULT 0,
    batched_through INTEGER NOT NULL DEFAULT 0,
    -- A batch of it was given up, so the model's records do not replace the offline ones.
    model_gaps INTEGER NOT NULL DEFAULT 0,
    -- It has events from a transcript that the user did not ask to have compressed.
    offline INTEGER NOT NULL DEFAULT 0,
    -- What it adds to the session's summary, in JSON.
    digest TEXT
) STRICT;
CREATE INDEX turns_in_order ON turns (session_id, started_at);
CREATE INDEX turns_pending ON turns (id) WHERE pending IS NOT NULL;
CREATE INDEX turns_unbatched ON turns (id) WHERE unbatched;
CREATE INDEX turns_with_events ON turns (started_at) WHERE NOT emptied;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    turn_id INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    at INTEGER NOT NULL,
    external INTEGER NOT NULL,
    action TEXT NOT NULL
) STRICT;
CREATE INDEX events_in_order ON events (turn_id, at);

-- What waits for the model: the events of a turn within a range of ids that are all external, or all not.
CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    external INTEGER NOT NULL,
    first_event INTEGER NOT NULL,
    last_event INTEGER NOT NULL,
    faults INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX batches_by_turn ON batches (turn_id);

CREATE TABLE provider_keys (provider TEXT NOT NULL, origin TEXT NOT NULL, sealed BLOB NOT NULL) STRICT;

-- The fingerprint of every event ever stored. It outlives the event, so that a replay stores nothing.
CREATE TABLE seen_events (fingerprint BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

-- The fingerprint of each forgotten record's uid.
CREATE TABLE tombstones (fingerprint BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

-- What ranking and listing read. The text is apart, in `bodies`, so that these rows are small and stay cached.
CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    project_id INTEGER NOT NULL REFERENCES projects,
    session TEXT,
    agent TEXT,
    branch TEXT,
    created_at INTEGER NOT NULL,
    -- The turn that it was drawn from.
    turn_id INTEGER,
    maker TEXT NOT NULL,
    kind TEXT NOT NULL,
    type TEXT NOT NULL,
    headline TEXT NOT NULL,
    origin TEXT NOT NULL,
    exposed INTEGER NOT NULL,
    approved INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    dead_end INTEGER NOT NULL,
    unfinished INTEGER NOT NULL,
    file_hashes TEXT NOT NULL,
    superseded_by INTEGER REFERENCES records ON DELETE SET NULL
) STRICT;
CREATE INDEX records_by_time ON records (created_at);
CREATE INDEX records_by_project ON records (project_id, created_at);
CREATE INDEX records_by_session ON records (session, project_id, created_at) WHERE session IS NOT NULL;
CREATE INDEX records_by_turn ON records (turn_id) WHERE turn_id IS NOT NULL;
CREATE INDEX records_superseded ON records (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX records_summaries ON records (project_id, created_at) WHERE kind = 'summary';
CREATE INDEX records_held_back ON records (project_id, origin, kind) WHERE (origin = 'external' OR exposed) AND NOT approved;
CREATE INDEX records_standing ON records (project_id, pinned, created_at)
    WHERE pinned OR (origin = 'user' AND kind = 'observation');
CREATE INDEX records_decided ON records (project_id, created_at) WHERE kind = 'observation' AND (type = 'decision' OR dead_end);

CREATE TABLE bodies (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    content TEXT NOT NULL
) STRICT;

-- Decisions and traps, by the files that they are about.
CREATE TABLE notable_files (
    project_id INTEGER NOT NULL,
    path TEXT NOT NULL,
    record_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    PRIMARY KEY (project_id, path, record_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX notable_files_by_record ON notable_files (record_id);

-- What a session, or one of its subagents, has been given: whole, or as a line of the index.
CREATE TABLE given (
    session_id INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    subagent TEXT NOT NULL,
    record_id INTEGER NOT NULL,
    whole INTEGER NOT NULL,
    PRIMARY KEY (session_id, subagent, record_id)
) STRICT, WITHOUT ROWID;

-- `store/index.rs` explains the rows. `contentless_delete` would defeat `secure-delete`.
CREATE VIRTUAL TABLE postings USING fts5 (terms, content = '', detail = none, columnsize = 0, tokenize = 'ascii');
INSERT INTO postings (postings, rank) VALUES ('secure-delete', 1);

CREATE TABLE audit (
    class TEXT NOT NULL,
    position INTEGER NOT NULL,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    count INTEGER NOT NULL,
    -- What a session was given, in JSON. The project is kept by id, so that its name goes when it is forgotten.
    given TEXT,
    project_id INTEGER,
    PRIMARY KEY (class, position)
) STRICT, WITHOUT ROWID;
