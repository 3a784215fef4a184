CREATE TABLE {items} (
    sku NAME PRIMARY KEY,
    name TEXT NOT NULL,
    price BIGINT NOT NULL
) CLUSTERED;

-- Locking a sale's row also guards its items and its allowances.
CREATE TABLE {sales} (
    id NAME PRIMARY KEY,
    lot BIGINT NOT NULL UNIQUE,
    phase NAME NOT NULL,
    paused BIGINT NOT NULL,
    per_buyer BIGINT NOT NULL,
    starts_at BIGINT NOT NULL,
    ends_at BIGINT,
    payment NAME NOT NULL,
    -- Until then gateways may be turning buyers away, so the sale takes no order. Its next order clears both.
    gated_until BIGINT,
    buyers_version BIGINT
) CLUSTERED;

CREATE INDEX sales_by_end ON {sales} (phase, ends_at);

CREATE INDEX sales_by_start ON {sales} (starts_at);

-- The latest probe of a sale that each service has answered.
CREATE TABLE {probe_answers} (
    sale NAME NOT NULL,
    service NAME NOT NULL,
    probe BIGINT NOT NULL,
    PRIMARY KEY (sale, service)
) CLUSTERED;

-- The checks are the last defence: whatever the code does, every unit of a sale is in exactly one place.
CREATE TABLE {sale_items} (
    lot BIGINT NOT NULL,
    sku NAME NOT NULL,
    place BIGINT NOT NULL,
    price BIGINT NOT NULL,
    quantity BIGINT NOT NULL,
    remaining BIGINT NOT NULL CHECK (remaining >= 0),
    held BIGINT NOT NULL CHECK (held >= 0),
    sold BIGINT NOT NULL CHECK (sold >= 0),
    released BIGINT NOT NULL CHECK (released >= 0),
    CHECK (remaining + held + sold + released = quantity),
    PRIMARY KEY (lot, sku)
) CLUSTERED;

-- The id is the number after `ord_`. Times are milliseconds since 1970.
CREATE TABLE {orders} (
    id BIGINT PRIMARY KEY,
    buyer NAME NOT NULL,
    status NAME NOT NULL,
    reason NAME,
    sale NAME,
    units BIGINT NOT NULL,
    total BIGINT NOT NULL,
    payment NAME NOT NULL,
    precheck NAME,
    fingerprint BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    confirmed_at BIGINT,
    paid_at BIGINT,
    undone_at BIGINT,
    undone_by NAME,
    -- Only if its request was sampled.
    trace_id NAME,
    cart TEXT NOT NULL,
    metadata TEXT
);

CREATE INDEX orders_by_sale ON {orders} (sale, id) WHERE sale IS NOT NULL;

-- Nearly every order ends up paid, so this stays small.
CREATE INDEX orders_not_paid ON {orders} (status, id) WHERE status <> 'PAID';

-- What each buyer has used. Rows are of two kinds, which share a table so that an order writes one random page, not two:
--   an idempotency key, where `used` is the key's hash, always negative, and `order_id` is the order that it made;
--   an allowance, where `used` is a sale's lot, and `units` and `left_unpaid` count the buyer's orders in that sale.
CREATE TABLE {buyer_usage} (
    buyer NAME NOT NULL,
    used BIGINT NOT NULL,
    order_id BIGINT,
    units BIGINT CHECK (units >= 0),
    left_unpaid BIGINT,
    PRIMARY KEY (buyer, used)
) CLUSTERED;
