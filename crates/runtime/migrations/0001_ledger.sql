-- The check is the last defence: whatever the code does, nothing is oversold or overdrawn.
CREATE TABLE {balances} (
    holder NAME PRIMARY KEY,
    amount BIGINT NOT NULL CHECK (amount >= 0),
    -- All that adjustments have given it, including what has been taken since.
    supply BIGINT NOT NULL
) CLUSTERED;

-- Explains every balance, which is the sum of its holder's `net`. An entry is also the duplicate check for its cause.
CREATE TABLE {ledger} (
    serial BIGINT NOT NULL,
    cause NAME NOT NULL,
    holder NAME NOT NULL,
    state NAME NOT NULL,
    amount BIGINT NOT NULL,
    net BIGINT NOT NULL,
    per BIGINT NOT NULL,
    note TEXT,
    recorded_at BIGINT NOT NULL,
    returned_at BIGINT,
    PRIMARY KEY (serial, cause, holder)
) CLUSTERED;

CREATE TABLE {adjustment_keys} (
    admin NAME NOT NULL,
    key_hash BIGINT NOT NULL,
    fingerprint BIGINT NOT NULL,
    adjustment BIGINT NOT NULL,
    PRIMARY KEY (admin, key_hash)
) CLUSTERED;
