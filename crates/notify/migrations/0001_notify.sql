-- Events that an endpoint has yet to take. While one is being sent, `due_at` is the end of its sender's lease.
CREATE TABLE {deliveries} (
    event_id NAME NOT NULL,
    endpoint NAME NOT NULL,
    due_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (event_id, endpoint)
) TRANSIENT;

CREATE INDEX deliveries_in_turn ON {deliveries} (endpoint, due_at);
