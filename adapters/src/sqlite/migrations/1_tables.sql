-- Times are milliseconds since the Unix epoch.

-- Queue.
CREATE TABLE deliveries (
    seq       INTEGER PRIMARY KEY AUTOINCREMENT,
    due       INTEGER NOT NULL,
    postponed INTEGER NOT NULL DEFAULT 0,
    forget_at INTEGER NOT NULL,
    id        TEXT NOT NULL,
    json      TEXT NOT NULL
) STRICT;
CREATE INDEX deliveries_by_due ON deliveries (due);

CREATE TABLE finished_deliveries (id TEXT PRIMARY KEY, forget_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX finished_deliveries_by_age ON finished_deliveries (forget_at);

CREATE TABLE wake_ups (seq INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE) STRICT;

-- Store. The schedule has its own table, so that a heartbeat rewrites only one small row.
CREATE TABLE schedule (
    key          TEXT PRIMARY KEY,
    due          INTEGER,
    token        INTEGER NOT NULL DEFAULT 0,
    leased_until INTEGER,
    last_save    INTEGER NOT NULL DEFAULT 0,
    free_at      INTEGER AS (max(due, ifnull(leased_until, due)))
) STRICT, WITHOUT ROWID;
CREATE INDEX schedule_by_time ON schedule (free_at) WHERE free_at IS NOT NULL;

CREATE TABLE tickets (
    key      TEXT PRIMARY KEY,
    saved_at INTEGER NOT NULL,
    version  INTEGER NOT NULL,
    json     TEXT NOT NULL
) STRICT;

-- A consumed entry keeps its source id and loses its JSON.
CREATE TABLE inbox (
    seq         INTEGER PRIMARY KEY,
    key         TEXT NOT NULL,
    source_id   TEXT NOT NULL,
    consumed_at INTEGER,
    json        TEXT,
    UNIQUE (key, source_id)
) STRICT;
CREATE INDEX inbox_waiting ON inbox (key) WHERE consumed_at IS NULL;
CREATE INDEX inbox_consumed ON inbox (consumed_at) WHERE consumed_at IS NOT NULL;

CREATE TABLE checkpoints (key TEXT NOT NULL, head TEXT NOT NULL, bundle BLOB NOT NULL, UNIQUE (key, head)) STRICT;

CREATE TABLE spend (day INTEGER PRIMARY KEY, micro_usd INTEGER NOT NULL) STRICT;

CREATE TABLE hold (id INTEGER PRIMARY KEY CHECK (id = 1), until INTEGER NOT NULL, json TEXT NOT NULL) STRICT;

CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

-- A random id for this store.
CREATE TABLE identity (id TEXT NOT NULL) STRICT;
INSERT INTO identity VALUES (lower(hex(randomblob(16))));

-- History.
CREATE TABLE events (key TEXT NOT NULL, position INTEGER NOT NULL, json TEXT NOT NULL, UNIQUE (key, position)) STRICT;

-- `place` orders rows by start time. One counter numbers all changes to this table: `born` is its value when the row
-- was added, and `revision` when the row last changed.
CREATE TABLE runs (
    place    INTEGER PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    key      TEXT NOT NULL,
    born     INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    json     TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_key ON runs (key);
CREATE INDEX runs_by_revision ON runs (revision);

CREATE TABLE run_terms (term TEXT, place INTEGER, PRIMARY KEY (term, place)) STRICT, WITHOUT ROWID;

CREATE TABLE counts (repo TEXT, name TEXT, value INTEGER NOT NULL, PRIMARY KEY (repo, name)) STRICT, WITHOUT ROWID;

CREATE TABLE repo_spend (
    day       INTEGER,
    repo      TEXT,
    micro_usd INTEGER NOT NULL,
    PRIMARY KEY (day, repo)
) STRICT, WITHOUT ROWID;

CREATE TABLE transcripts (conversation TEXT PRIMARY KEY, last_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX transcripts_by_age ON transcripts (last_at);

CREATE TABLE transcript_chunks (
    conversation TEXT NOT NULL REFERENCES transcripts ON DELETE CASCADE,
    position     INTEGER NOT NULL,
    text         TEXT NOT NULL,
    UNIQUE (conversation, position)
) STRICT;

-- How far each source of history has been copied: a Redis stream, or the Node.js orchestrator's tables.
CREATE TABLE followed (source TEXT PRIMARY KEY, position TEXT NOT NULL) STRICT, WITHOUT ROWID;
