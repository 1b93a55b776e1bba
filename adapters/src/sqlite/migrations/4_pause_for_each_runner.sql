-- Each runner has its own provider, and so its own usage limit.
CREATE TABLE pauses (runner TEXT PRIMARY KEY, until INTEGER NOT NULL, json TEXT NOT NULL) STRICT;
INSERT INTO pauses SELECT 'claude', until, json FROM hold;
DROP TABLE hold;
