-- The state that a read-only workspace must keep. See src/contracts/rules/baselines.ts.
CREATE TABLE baselines (
  key INTEGER PRIMARY KEY REFERENCES executions ON DELETE CASCADE,
  fingerprint TEXT,
  taken TEXT NOT NULL,
  state TEXT NOT NULL
) STRICT;
