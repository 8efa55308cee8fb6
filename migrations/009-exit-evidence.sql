-- An engine's shutdown is no longer inferred from the reporters' exits.
ALTER TABLE executions DROP COLUMN interrupted;

-- 1 if the sandbox's own exit code says whether it was sent SIGTERM. See docker/wait.sh.
ALTER TABLE executions ADD COLUMN shows_sigterm INTEGER NOT NULL DEFAULT 0;
