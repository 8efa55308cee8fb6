CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- Times are Unix milliseconds. `spec`, `images` and `failure` are JSON.
CREATE TABLE executions (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  run_id TEXT NOT NULL,
  execution_id TEXT NOT NULL,
  latest INTEGER NOT NULL DEFAULT 1,
  state TEXT NOT NULL DEFAULT 'queued',
  outcome TEXT,
  verdict TEXT,
  title TEXT NOT NULL,
  worker_id TEXT,
  owner TEXT,
  spec TEXT NOT NULL,
  images TEXT,
  sandbox TEXT,
  launch_attempts INTEGER NOT NULL DEFAULT 0,
  wrapped INTEGER NOT NULL DEFAULT 0,
  deadline_at INTEGER,
  stop_reason TEXT,
  stop_at INTEGER,
  stop_forced INTEGER NOT NULL DEFAULT 0,
  kill_at INTEGER,
  term_sent INTEGER NOT NULL DEFAULT 0,
  interrupted INTEGER NOT NULL DEFAULT 0,
  exit_code INTEGER,
  failure TEXT,
  report_state TEXT NOT NULL DEFAULT 'pending',
  report_attempts INTEGER NOT NULL DEFAULT 0,
  report_via TEXT,
  report_error TEXT,
  warp_state TEXT,
  warp_link TEXT,
  warp_finished_at INTEGER,
  accepted_at INTEGER NOT NULL,
  starting_at INTEGER,
  running_at INTEGER,
  reporting_at INTEGER,
  finished_at INTEGER
) STRICT;

CREATE INDEX executions_by_run ON executions (run_id);
CREATE INDEX executions_by_state ON executions (state);
CREATE INDEX executions_by_acceptance ON executions (accepted_at);
CREATE INDEX executions_by_finish ON executions (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX executions_by_sandbox ON executions (sandbox) WHERE sandbox IS NOT NULL;
CREATE INDEX executions_by_outcome ON executions (outcome) WHERE outcome IS NOT NULL;
CREATE INDEX executions_by_verdict ON executions (verdict) WHERE verdict IS NOT NULL;
CREATE INDEX executions_by_worker ON executions (worker_id) WHERE worker_id IS NOT NULL;
CREATE INDEX executions_by_owner ON executions (owner) WHERE owner IS NOT NULL;

CREATE TABLE tallies (state TEXT PRIMARY KEY, count INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO tallies VALUES ('queued', 0), ('starting', 0), ('running', 0), ('reporting', 0), ('finished', 0);

CREATE TRIGGER tally_insert AFTER INSERT ON executions BEGIN
  UPDATE tallies SET count = count + 1 WHERE state = new.state;
END;

CREATE TRIGGER tally_update AFTER UPDATE OF state ON executions BEGIN
  UPDATE tallies SET count = count - 1 WHERE state = old.state;
  UPDATE tallies SET count = count + 1 WHERE state = new.state;
END;

CREATE TRIGGER tally_delete AFTER DELETE ON executions BEGIN
  UPDATE tallies SET count = count - 1 WHERE state = old.state;
END;

-- Filled in bulk, up to the key in meta's `titles_indexed`, so that accepting a run does not pay for it.
CREATE VIRTUAL TABLE titles USING fts5 (title, content = '', contentless_delete = 1, tokenize = 'trigram', detail = none);
-- A search from the newest decodes each page that it touches whole, so pages are small.
INSERT INTO titles (titles, rank) VALUES ('pgsz', 128);

CREATE TRIGGER forget_title AFTER DELETE ON executions BEGIN
  DELETE FROM titles WHERE rowid = old.key;
END;

CREATE TABLE secrets (
  key INTEGER PRIMARY KEY REFERENCES executions ON DELETE CASCADE,
  sealed BLOB NOT NULL
) STRICT;

-- A prompt can quote a secret. A short one is sealed with the secrets, and comes here when they are erased.
CREATE TABLE prompts (
  key INTEGER PRIMARY KEY REFERENCES executions ON DELETE CASCADE,
  masked TEXT NOT NULL
) STRICT;

CREATE TABLE events (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  key INTEGER NOT NULL REFERENCES executions ON DELETE CASCADE,
  at INTEGER NOT NULL,
  type TEXT NOT NULL,
  state TEXT NOT NULL,
  detail TEXT NOT NULL
) STRICT;

CREATE INDEX events_by_execution ON events (key);

-- Cancels that arrived before their dispatch.
CREATE TABLE early_cancels (
  run_id TEXT NOT NULL,
  execution_id TEXT NOT NULL,
  expires_at INTEGER NOT NULL,
  token TEXT NOT NULL,
  PRIMARY KEY (run_id, execution_id)
) STRICT, WITHOUT ROWID;

CREATE INDEX early_cancels_by_expiry ON early_cancels (expires_at);

-- `length` counts every masked byte, `stored` those that are still kept. `checkpoint` is sealed.
CREATE TABLE logs (
  key INTEGER PRIMARY KEY REFERENCES executions ON DELETE CASCADE,
  length INTEGER NOT NULL,
  stored INTEGER NOT NULL,
  last_output_at INTEGER,
  checkpoint BLOB
) STRICT;

CREATE INDEX logs_with_bytes ON logs (key) WHERE stored > 0;

CREATE TABLE log_chunks (
  key INTEGER NOT NULL REFERENCES logs ON DELETE CASCADE,
  end_offset INTEGER NOT NULL,
  bytes BLOB NOT NULL
) STRICT;

CREATE UNIQUE INDEX log_chunks_in_order ON log_chunks (key, end_offset);

CREATE TABLE log_total (bytes INTEGER NOT NULL) STRICT;
INSERT INTO log_total VALUES (0);

CREATE TRIGGER count_chunk AFTER INSERT ON log_chunks BEGIN
  UPDATE log_total SET bytes = bytes + length(new.bytes);
  UPDATE logs SET stored = stored + length(new.bytes) WHERE key = new.key;
END;

CREATE TRIGGER discount_chunk AFTER DELETE ON log_chunks BEGIN
  UPDATE log_total SET bytes = bytes - length(old.bytes);
  UPDATE logs SET stored = stored - length(old.bytes) WHERE key = old.key;
END;

-- Images in use. Only those that the runtime pulled are ever removed.
CREATE TABLE images (
  id TEXT PRIMARY KEY,
  pulled_as TEXT,
  used_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
