ALTER TABLE executions ADD COLUMN parent_run_id TEXT;
-- The sandbox that made a workspace which outlives it.
ALTER TABLE executions ADD COLUMN workspace TEXT;

CREATE INDEX executions_by_parent ON executions (parent_run_id) WHERE parent_run_id IS NOT NULL;
CREATE INDEX executions_by_workspace ON executions (workspace) WHERE workspace IS NOT NULL;

-- While an execution is held, its workspace and its secrets are kept. A hold with no expiry has not been released.
CREATE TABLE holds (
  key INTEGER PRIMARY KEY REFERENCES executions ON DELETE CASCADE,
  expires_at INTEGER
) STRICT;

CREATE TABLE presets (
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  version INTEGER NOT NULL,
  content TEXT NOT NULL,
  digest TEXT NOT NULL,
  saved_at INTEGER NOT NULL,
  saved_by TEXT NOT NULL,
  PRIMARY KEY (kind, name, version)
) STRICT;

CREATE TRIGGER presets_never_change BEFORE UPDATE ON presets BEGIN
  SELECT raise(ABORT, 'a preset version is immutable');
END;

-- An execution's copy of its contract, and where the gate stands with it. `contract` and `progress` are JSON.
CREATE TABLE agreements (
  key INTEGER PRIMARY KEY REFERENCES executions ON DELETE CASCADE,
  settled INTEGER NOT NULL DEFAULT 0,
  digest TEXT NOT NULL,
  source TEXT NOT NULL,
  harness TEXT NOT NULL,
  progress TEXT NOT NULL,
  contract TEXT NOT NULL
) STRICT;

CREATE INDEX agreements_unsettled ON agreements (key) WHERE settled = 0;

-- Verifications, waivers and diagnostics. `entry` is JSON.
CREATE TABLE verifications (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  key INTEGER NOT NULL REFERENCES executions ON DELETE CASCADE,
  at INTEGER NOT NULL,
  kind TEXT NOT NULL,
  entry TEXT NOT NULL
) STRICT;

CREATE INDEX verifications_by_execution ON verifications (key);

CREATE TRIGGER verifications_never_change BEFORE UPDATE ON verifications BEGIN
  SELECT raise(ABORT, 'the history of verifications is append-only');
END;

CREATE TRIGGER verifications_are_never_replaced BEFORE INSERT ON verifications
WHEN EXISTS (SELECT 1 FROM verifications WHERE id = new.id) BEGIN
  SELECT raise(ABORT, 'the history of verifications is append-only');
END;

-- Retention removes an execution, and only then its history.
CREATE TRIGGER verifications_go_only_with_their_execution BEFORE DELETE ON verifications
WHEN EXISTS (SELECT 1 FROM executions WHERE key = old.key) BEGIN
  SELECT raise(ABORT, 'the history of verifications is append-only');
END;

CREATE TABLE documents (
  run_id TEXT NOT NULL,
  name TEXT NOT NULL,
  revision INTEGER NOT NULL,
  execution_id TEXT NOT NULL,
  digest TEXT NOT NULL,
  size INTEGER NOT NULL,
  saved_at INTEGER NOT NULL,
  content TEXT NOT NULL,
  PRIMARY KEY (run_id, name, revision)
) STRICT;

CREATE TRIGGER documents_go_with_their_run AFTER DELETE ON executions
WHEN NOT EXISTS (SELECT 1 FROM executions WHERE run_id = old.run_id) BEGIN
  DELETE FROM documents WHERE run_id = old.run_id;
END;

-- Telemetry. Days are counted from 1970 in UTC, and outlive the runs that they count.
CREATE TABLE counts_by_day (
  day INTEGER NOT NULL,
  name TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (day, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE counts_by_execution (
  key INTEGER NOT NULL REFERENCES executions ON DELETE CASCADE,
  name TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (key, name)
) STRICT, WITHOUT ROWID;
