-- The name of the prebuild that an execution's sandbox came from.
ALTER TABLE executions ADD COLUMN prebuild TEXT;

-- One row for each prebuild in the settings, once a build of it has ended.
CREATE TABLE prebuilds (
  name TEXT PRIMARY KEY,
  -- A hash of the settings that it was built from. A row with another hash is not used.
  definition TEXT NOT NULL,
  -- The last build that succeeded, as JSON.
  build TEXT,
  -- The last build's failure, as JSON, if it failed.
  failure TEXT,
  -- The end of the last build's output, masked.
  log TEXT NOT NULL
) STRICT;
