-- Browsers that are signed in. Neither the cookie nor the token can be had from a row: `digest` is the cookie's
-- hash, and `proof` an HMAC of the token under the cookie.
CREATE TABLE sessions (
  digest TEXT PRIMARY KEY,
  token_name TEXT NOT NULL,
  proof TEXT NOT NULL,
  expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Each range that can be charted is a number of buckets, `width` milliseconds wide.
CREATE TABLE statistics_ranges (name TEXT PRIMARY KEY, width INTEGER NOT NULL, buckets INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO statistics_ranges VALUES ('1h', 60000, 60), ('24h', 1800000, 48), ('7d', 10800000, 56), ('30d', 43200000, 60);

-- `measure` is an outcome, or 'start' with a `latency` in milliseconds, rounded to steps a tenth apart.
-- Old buckets go as new ones come, so the table's size does not depend on the number of executions.
CREATE TABLE statistics (
  width INTEGER NOT NULL,
  at INTEGER NOT NULL,
  measure TEXT NOT NULL,
  latency INTEGER NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (width, at, measure, latency)
) STRICT, WITHOUT ROWID;

-- Inserting here counts one start or ending in every range.
CREATE VIEW observations (at, measure, latency) AS SELECT 0, '', 0 WHERE false;

CREATE TRIGGER observe INSTEAD OF INSERT ON observations BEGIN
  INSERT INTO statistics
    SELECT width, new.at - new.at % width, new.measure, round(exp(round(ln(max(new.latency, 1)) * 10) / 10)), 1
    FROM statistics_ranges WHERE new.at IS NOT NULL
    ON CONFLICT DO UPDATE SET count = count + 1;
END;

CREATE TRIGGER forget_buckets AFTER INSERT ON statistics BEGIN
  DELETE FROM statistics
    WHERE width = new.width AND at <= new.at - new.width * (SELECT buckets FROM statistics_ranges WHERE width = new.width);
END;

-- Neither fires on insert, so accepting a run does not pay for them.
CREATE TRIGGER observe_start AFTER UPDATE OF running_at ON executions WHEN old.running_at IS NULL BEGIN
  INSERT INTO observations VALUES (new.running_at, 'start', new.running_at - new.accepted_at);
END;

CREATE TRIGGER observe_ending AFTER UPDATE OF outcome ON executions WHEN old.outcome IS NULL AND new.outcome IS NOT NULL BEGIN
  INSERT INTO observations VALUES (new.reporting_at, new.outcome, 0);
END;

INSERT INTO observations SELECT running_at, 'start', running_at - accepted_at FROM executions WHERE running_at IS NOT NULL;
INSERT INTO observations SELECT reporting_at, outcome, 0 FROM executions WHERE outcome IS NOT NULL;
