-- Cancels and closings have a lane of their own.
ALTER TABLE deliveries ADD COLUMN is_stop INTEGER NOT NULL DEFAULT 0;
DROP INDEX deliveries_by_due;
CREATE INDEX deliveries_by_due ON deliveries (is_stop, due);

-- The tickets that wait for a slot, each from `joins_at` on. `place` is JSON.
CREATE TABLE line (key TEXT PRIMARY KEY, joins_at INTEGER NOT NULL, place TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX line_by_time ON line (joins_at);
