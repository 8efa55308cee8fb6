-- Its fingerprints followed change times, and cannot be compared with those that follow contents.
DROP TABLE baselines;

-- The workspace as the agent found it. Both columns are JSON, encrypted because a file's name can hold a secret.
-- See src/workspaces/baseline.ts.
CREATE TABLE workspace_baselines (
  key INTEGER PRIMARY KEY REFERENCES secrets ON DELETE CASCADE,
  before_checks BLOB,
  baseline BLOB NOT NULL
) STRICT;

-- The variables that an agent had beyond those it was launched with, encrypted.
CREATE TABLE agent_environments (
  key INTEGER PRIMARY KEY REFERENCES secrets ON DELETE CASCADE,
  sealed BLOB NOT NULL
) STRICT;

-- An execution's changes, masked. `content` is JSON, compressed with gzip. See src/workspaces/diff/diff.ts.
CREATE TABLE diffs (
  key INTEGER PRIMARY KEY REFERENCES executions ON DELETE CASCADE,
  taken_at INTEGER NOT NULL,
  fingerprint TEXT,
  is_whole INTEGER NOT NULL,
  content BLOB NOT NULL
) STRICT;
