-- Each origin that links to documents were built on. `retired_at` is when a start first had another one.
CREATE TABLE link_origins (
  origin TEXT PRIMARY KEY,
  retired_at INTEGER
) STRICT;

-- Until now, only the evidence of verifications kept the links that agents were given.
INSERT OR IGNORE INTO link_origins (origin)
SELECT substr(url, 1, instr(url, '/runs/' || run_id || '/documents/') - 1) FROM (
  SELECT run_id, document.value ->> 'url' AS url
  FROM executions JOIN verifications USING (key), json_each(entry, '$.evidence.documents') AS document
  WHERE run_id IN (SELECT run_id FROM documents)
) WHERE instr(url, '/runs/' || run_id || '/documents/') > 0;

-- The contract that an execution had before `required_contract` was added to it, which is what a follow-up inherits.
-- `selected` is JSON, and null if the execution had no other contract.
CREATE TABLE own_contracts (
  key INTEGER PRIMARY KEY REFERENCES executions ON DELETE CASCADE,
  selected TEXT
) STRICT;
