-- Format 2. Foreign keys are off while a migration runs. The tests check them, since that reads the whole database.

-- Who said a record's words, where the origin alone does not tell.
ALTER TABLE records ADD COLUMN speaker TEXT;
-- The agent had read outside text in an earlier turn of the same context.
ALTER TABLE records ADD COLUMN exposed_earlier INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN exposed_earlier INTEGER NOT NULL DEFAULT 0;
-- The event passes on what a subagent or a background command read outside.
ALTER TABLE events ADD COLUMN relays_outside INTEGER NOT NULL DEFAULT 0;

-- When each agent of a session first read outside text. The main agent's name is empty.
CREATE TABLE exposures (
    session_id INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    subagent TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (session_id, subagent)
) STRICT, WITHOUT ROWID;
INSERT INTO exposures SELECT session_id, '', min(started_at) FROM turns WHERE exposed GROUP BY session_id;
UPDATE turns SET exposed_earlier = 1
    FROM exposures e WHERE e.session_id = turns.session_id AND e.at < turns.started_at;
UPDATE records SET exposed_earlier = 1
    WHERE origin = 'agent' AND turn_id IN (SELECT id FROM turns WHERE exposed_earlier);
ALTER TABLE sessions DROP COLUMN exposed;

-- The trust table decides which of these records really wait for approval.
DROP INDEX records_held_back;
CREATE INDEX records_unapproved ON records (project_id, origin, exposed, exposed_earlier, speaker)
    WHERE kind = 'observation' AND NOT approved AND superseded_by IS NULL
      AND (origin IN ('external', 'imported') OR exposed OR exposed_earlier OR speaker = 'proposal');

-- Some of it was recorded while there was no provider, or imported without one, so it is no background for a model.
ALTER TABLE turns ADD COLUMN withheld INTEGER NOT NULL DEFAULT 0;
UPDATE turns SET withheld = 1;
-- When the user asked for it to be compressed, if it comes from a transcript.
ALTER TABLE turns ADD COLUMN compress_asked_at INTEGER;
-- When its session began, if it comes from a transcript. Such batches go after all others, the newest session first.
ALTER TABLE batches ADD COLUMN past_session_at INTEGER;
CREATE INDEX batches_in_order ON batches (faults / 3, past_session_at IS NOT NULL, past_session_at DESC, id);

-- An imported record that says which uid replaces it, until that one arrives.
CREATE TABLE awaited_successors (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    uid TEXT NOT NULL
) STRICT;
CREATE INDEX awaited_successors_by_uid ON awaited_successors (uid);

-- The index is rebuilt from Rust, in the background: `store/reindex.rs` explains how.
ALTER TABLE postings RENAME TO old_postings;
CREATE VIRTUAL TABLE postings USING fts5 (terms, content = '', detail = none, columnsize = 0, tokenize = 'ascii');
INSERT INTO postings (postings, rank) VALUES ('secure-delete', 1);
-- The index's words in their order. It stores nothing itself.
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (postings, instance);
INSERT INTO state SELECT 'unindexed_below', coalesce(max(id), 0) + 1 FROM records;
-- How many records `words` counts the words of.
ALTER TABLE projects ADD COLUMN indexed INTEGER NOT NULL DEFAULT 0;
UPDATE projects SET words = 0;
-- The languages other than English whose stems have been indexed, as bits.
ALTER TABLE projects ADD COLUMN languages INTEGER NOT NULL DEFAULT 0;

-- The conversation is kept in `records`, with the kind `passage`.
ALTER TABLE projects ADD COLUMN passages INTEGER NOT NULL DEFAULT 0;
-- For a passage, the uid of the record that quotes it whole.
ALTER TABLE records ADD COLUMN quoted_by TEXT;
-- The extractor's version when the record was stored.
ALTER TABLE records ADD COLUMN version INTEGER NOT NULL DEFAULT 1;
CREATE INDEX records_observations ON records (project_id, created_at) WHERE kind = 'observation';

-- Nothing more is ever stored in a forgotten turn. Format 1 shows one only by its lack of records.
ALTER TABLE turns ADD COLUMN forgotten INTEGER NOT NULL DEFAULT 0;
UPDATE turns SET forgotten = 1 WHERE emptied AND NOT EXISTS (SELECT 1 FROM records WHERE turn_id = turns.id);
CREATE INDEX turns_by_uid ON turns (uid);
-- Up to this time the session was stored without its conversation, which a transcript may still add.
ALTER TABLE sessions ADD COLUMN unheard_until INTEGER;
UPDATE sessions SET unheard_until = last_at;

-- Failed commands that were overcome, by the signatures of their errors.
CREATE TABLE remedies (
    signature TEXT NOT NULL,
    record_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    PRIMARY KEY (signature, record_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX remedies_by_record ON remedies (record_id);

-- Notes that an agent saved lead a session, however old they are.
CREATE INDEX records_saved ON records (project_id, created_at)
    WHERE (maker = 'note' AND turn_id IS NULL OR maker = 'backup' AND session IS NULL);

-- The time that retention goes by, in one row: `memory/src/clock.rs` explains it.
CREATE TABLE belief (first INTEGER NOT NULL, time INTEGER NOT NULL) STRICT;
-- Format 1 shows how far time had come by its latest event. A hook dated that, so the daemon's own log bounds it.
INSERT INTO belief SELECT at, at FROM (SELECT min(max(last_event_at), (SELECT max(at) FROM audit)) AS at FROM projects)
    WHERE at IS NOT NULL;
-- Records that were made while the clock was behind, with the time that was believed then.
CREATE TABLE misdated (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    made_at INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_by_time ON sessions (last_at);

-- A summary that came from a file. It is never drawn again, even after a correction has changed its maker.
ALTER TABLE records ADD COLUMN imported INTEGER NOT NULL DEFAULT 0;

-- Search by meaning. `store/vectors.rs` explains the rows.
CREATE TABLE vectors (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    project_id INTEGER NOT NULL,
    sketch BLOB NOT NULL,
    vector BLOB NOT NULL
) STRICT;
CREATE INDEX vector_sketches ON vectors (project_id, record_id, sketch);
CREATE TABLE unembedded (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX unembedded_by_time ON unembedded (created_at);

-- Kept, but never injected, offered for review or found by a default search.
ALTER TABLE records ADD COLUMN hidden INTEGER NOT NULL DEFAULT 0;
-- It stands in the project's instruction file, so it is no longer injected.
ALTER TABLE records ADD COLUMN promoted INTEGER NOT NULL DEFAULT 0;
-- The record's own time when it was last corrected. A summary goes on with what its session did later.
ALTER TABLE records ADD COLUMN corrected_through INTEGER;
UPDATE records SET corrected_through = created_at WHERE maker = 'note' AND session IS NOT NULL;
CREATE INDEX records_curated ON records (turn_id) WHERE hidden OR promoted OR corrected_through IS NOT NULL;

CREATE INDEX audit_by_project ON audit (project_id, class, position) WHERE project_id IS NOT NULL;
-- The words of the latest injections, by their position in the audit log.
CREATE TABLE given_texts (
    position INTEGER PRIMARY KEY,
    project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX given_texts_by_project ON given_texts (project_id);

-- What agents were given and what they asked for, by the quarter of an hour, which every time zone's days are made of.
CREATE TABLE usage (
    project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
    at INTEGER NOT NULL,
    injections INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    searches INTEGER NOT NULL,
    opens INTEGER NOT NULL,
    PRIMARY KEY (project_id, at)
) STRICT, WITHOUT ROWID;

-- Each remote and first commit that a project was seen with, in the order of their claims. What is unknown is empty.
CREATE TABLE repositories (
    id INTEGER PRIMARY KEY,
    project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
    remote TEXT NOT NULL,
    first_commit TEXT NOT NULL,
    UNIQUE (project_id, remote, first_commit)
) STRICT;
CREATE INDEX repositories_by_identity ON repositories (remote, first_commit);
-- Each project whose repository has been seen at a path. `folders` has the latest.
CREATE TABLE checkouts (
    path TEXT NOT NULL,
    project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
    checkout TEXT,
    PRIMARY KEY (path, project_id)
) STRICT, WITHOUT ROWID;

-- How far each record has come, once it has changed or was merged. A row with no hash is of a record that was dropped.
CREATE TABLE revisions (
    uid TEXT PRIMARY KEY,
    times_forgotten INTEGER NOT NULL,
    erasures INTEGER NOT NULL,
    corrections TEXT NOT NULL,
    count INTEGER NOT NULL,
    source TEXT NOT NULL,
    hash TEXT,
    approved INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    hidden INTEGER NOT NULL,
    promoted INTEGER NOT NULL,
    successor_count INTEGER NOT NULL,
    successor TEXT,
    split_from TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX revisions_split ON revisions (split_from) WHERE split_from IS NOT NULL;
ALTER TABLE turns ADD COLUMN digest_erasures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN digest_count INTEGER NOT NULL DEFAULT 0;
-- Another machine captured it, and has its raw events.
ALTER TABLE turns ADD COLUMN arrived INTEGER NOT NULL DEFAULT 0;

-- What other machines are told: `store/changes.rs` explains the rows.
CREATE TABLE changes (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    subject TEXT NOT NULL,
    key TEXT NOT NULL,
    is_own INTEGER NOT NULL,
    UNIQUE (subject, key)
) STRICT;
-- The uids by which one person's machines know a project.
CREATE TABLE project_uids (
    uid TEXT PRIMARY KEY,
    project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX project_uids_by_project ON project_uids (project_id);
