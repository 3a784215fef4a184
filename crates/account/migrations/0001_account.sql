CREATE TABLE {users} (
    name NAME PRIMARY KEY,
    password_hash TEXT NOT NULL,
    roles TEXT NOT NULL
) CLUSTERED;

-- Tokens that were logged out, by their hash, until they expire.
CREATE TABLE {revocations} (
    token BIGINT PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    revoked_at BIGINT NOT NULL
);

CREATE INDEX revocations_in_order ON {revocations} (revoked_at, token);

CREATE INDEX revocations_by_expiry ON {revocations} (expires_at);
