-- Events that some receiver has yet to store. A stream is what one writer has published, without gaps: a row holds
-- the events from position `start` up to `start + events`. `body` is a JSON array of their data, and `traces`
-- their traceparents, each followed by a space.
CREATE TABLE {outbox} (
    stream BIGINT NOT NULL,
    start BIGINT NOT NULL,
    events BIGINT NOT NULL,
    event_type NAME NOT NULL,
    created_at BIGINT NOT NULL,
    traces TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (stream, start)
) TRANSIENT;

-- Says that some instance is still trying to deliver a stream that has stalled, so that the others leave it alone.
CREATE TABLE {outbox_leases} (
    stream BIGINT PRIMARY KEY,
    expires_at BIGINT NOT NULL
) TRANSIENT;

CREATE TABLE {dead_letters} (
    id BIGINT PRIMARY KEY,
    digest BIGINT NOT NULL UNIQUE,
    event_type TEXT NOT NULL,
    cause TEXT NOT NULL,
    body TEXT NOT NULL,
    parked_at BIGINT NOT NULL
);

-- A count is the sum of its stripes, so that instances do not queue on one row.
CREATE TABLE {counts} (
    name NAME NOT NULL,
    stripe BIGINT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (name, stripe)
) CLUSTERED;
