-- `pages` names the chunks that list its files, and `summary` is what is shown of it, masked. Both are JSON.
CREATE TABLE checkpoints (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  key INTEGER NOT NULL REFERENCES executions ON DELETE CASCADE,
  at INTEGER NOT NULL,
  sealed_by TEXT NOT NULL,
  pages TEXT NOT NULL,
  summary TEXT NOT NULL
) STRICT;

CREATE INDEX checkpoints_by_execution ON checkpoints (key);

-- Sealed content, once for each execution. It does not cascade, since gigabytes must go a little at a time.
CREATE TABLE checkpoint_chunks (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  key INTEGER NOT NULL,
  digest BLOB NOT NULL,
  sealed BLOB NOT NULL
) STRICT;

CREATE UNIQUE INDEX checkpoint_chunks_by_digest ON checkpoint_chunks (key, digest);
CREATE INDEX checkpoint_chunks_by_execution ON checkpoint_chunks (key);

-- What an execution's chunks add up to. While it is `untidy`, some of them may belong to no checkpoint.
CREATE TABLE checkpoint_usage (
  key INTEGER PRIMARY KEY,
  bytes INTEGER NOT NULL,
  untidy INTEGER NOT NULL
) STRICT;

CREATE TRIGGER checkpoint_chunk_added AFTER INSERT ON checkpoint_chunks BEGIN
  INSERT INTO checkpoint_usage VALUES (new.key, length(new.sealed), 1)
  ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes, untidy = 1;
END;

CREATE TRIGGER checkpoint_chunk_removed AFTER DELETE ON checkpoint_chunks BEGIN
  UPDATE checkpoint_usage SET bytes = bytes - length(old.sealed) WHERE key = old.key;
END;

CREATE TRIGGER checkpoint_removed AFTER DELETE ON checkpoints BEGIN
  UPDATE checkpoint_usage SET untidy = 1 WHERE key = old.key;
END;
