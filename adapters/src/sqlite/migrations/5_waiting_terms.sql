-- The terms of the runs that wait for a person, once more. Here `place` orders them by when they stopped.
CREATE TABLE waiting_terms (
    term  TEXT,
    place INTEGER,
    run   INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    PRIMARY KEY (term, place)
) STRICT, WITHOUT ROWID;
CREATE INDEX waiting_terms_by_run ON waiting_terms (run);

-- Runs have new terms. An index that a migration empties is filled again after the last migration.
DELETE FROM run_terms;
