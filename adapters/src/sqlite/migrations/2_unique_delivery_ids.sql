-- Without AUTOINCREMENT, which writes one more page at each commit. `seq` only orders the rows that are there.
ALTER TABLE deliveries RENAME TO old_deliveries;
CREATE TABLE deliveries (
    seq       INTEGER PRIMARY KEY,
    due       INTEGER NOT NULL,
    postponed INTEGER NOT NULL DEFAULT 0,
    forget_at INTEGER NOT NULL,
    id        TEXT NOT NULL UNIQUE,
    json      TEXT NOT NULL
) STRICT;
-- Version 1 had no constraint against repeated ids.
INSERT OR IGNORE INTO deliveries SELECT seq, due, postponed, forget_at, id, json FROM old_deliveries ORDER BY seq;
DROP TABLE old_deliveries;
CREATE INDEX deliveries_by_due ON deliveries (due);
