-- A share is a copy of a bundle, open to whoever has its id. `contents` (its presets' names) and `bundle` are JSON.
CREATE TABLE shares (
  id TEXT PRIMARY KEY,
  shared_at INTEGER NOT NULL,
  shared_by TEXT NOT NULL,
  contents TEXT NOT NULL,
  bundle TEXT NOT NULL
) STRICT;
