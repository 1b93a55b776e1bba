-- Version 1 had no constraint against repeated ids, and one repeat would fail this migration.
DELETE FROM deliveries WHERE seq NOT IN (SELECT min(seq) FROM deliveries GROUP BY id);
CREATE UNIQUE INDEX deliveries_by_id ON deliveries (id);
