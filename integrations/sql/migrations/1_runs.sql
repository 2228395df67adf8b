CREATE TABLE toolkit_runs (
    conversation_id TEXT NOT NULL PRIMARY KEY,
    revision        BIGINT NOT NULL,
    -- Milliseconds since the Unix epoch.
    expires_at      BIGINT NOT NULL,
    is_live         BOOLEAN NOT NULL,
    -- Not JSONB, which would rewrite it. Last, so that SQLite reads the rest without reading this.
    data            TEXT NOT NULL
);

CREATE INDEX toolkit_runs_by_expiry ON toolkit_runs (expires_at);
