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
    -- Turns run by a clock that stands still during pauses.
    paused_at BIGINT,
    paused_for BIGINT NOT NULL,
    per_buyer BIGINT NOT NULL,
    starts_at BIGINT NOT NULL,
    ends_at BIGINT,
    payment NAME NOT NULL,
    hold BIGINT NOT NULL,
    -- The next six are its queue, if it has one. `late` counts those who have joined since the start.
    turn BIGINT,
    draw_key TEXT,
    is_drawn BIGINT NOT NULL,
    waiting BIGINT NOT NULL CHECK (waiting >= 0),
    late BIGINT NOT NULL,
    turns_due BIGINT NOT NULL,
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
    promised BIGINT NOT NULL CHECK (promised >= 0),
    held BIGINT NOT NULL CHECK (held >= 0),
    sold BIGINT NOT NULL CHECK (sold >= 0),
    released BIGINT NOT NULL CHECK (released >= 0),
    CHECK (remaining + promised + held + sold + released = quantity),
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
    hold BIGINT,
    pay_by BIGINT,
    payment_id NAME,
    confirmed_at BIGINT,
    extended_at BIGINT,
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
CREATE INDEX orders_not_paid ON {orders} (status, payment, id) WHERE status <> 'PAID';

-- The orders that wait for an external payment. As an index, it would cost MySQL three writes for every other order too.
CREATE TABLE {holds} (
    pay_by BIGINT NOT NULL,
    order_id BIGINT NOT NULL,
    PRIMARY KEY (pay_by, order_id)
) CLUSTERED;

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

-- Every payment that the shop has reported.
CREATE TABLE {payments} (
    id NAME PRIMARY KEY,
    order_id BIGINT NOT NULL,
    buyer NAME NOT NULL,
    amount BIGINT NOT NULL,
    outcome NAME NOT NULL,
    reported_at BIGINT NOT NULL,
    reported_by NAME NOT NULL,
    refund_reason NAME,
    refund_due_at BIGINT,
    refund_done_at BIGINT,
    refund_done_by NAME
) CLUSTERED;

CREATE INDEX payments_by_order ON {payments} (order_id);

CREATE INDEX refunds_due ON {payments} (refund_done_at, id) WHERE refund_due_at IS NOT NULL;

CREATE TABLE {queue_wishes} (
    lot BIGINT NOT NULL,
    wish BIGINT NOT NULL,
    lines TEXT NOT NULL,
    waiting BIGINT NOT NULL CHECK (waiting >= 0),
    late BIGINT NOT NULL CHECK (late >= 0),
    front BIGINT NOT NULL,
    PRIMARY KEY (lot, wish)
) CLUSTERED;

CREATE INDEX queue_live_wishes ON {queue_wishes} (lot, waiting);

-- When a sale ends its rows stay as they were, and those that wait or are admitted count as closed.
CREATE TABLE {queue_places} (
    lot BIGINT NOT NULL,
    buyer NAME NOT NULL,
    state NAME NOT NULL,
    wish BIGINT NOT NULL,
    rank BIGINT NOT NULL,
    turn_ends BIGINT,
    unused_turns BIGINT NOT NULL,
    PRIMARY KEY (lot, buyer)
) CLUSTERED;

CREATE INDEX queue_in_order ON {queue_places} (lot, wish, rank, buyer) WHERE state = 'waiting';

CREATE INDEX queue_turns ON {queue_places} (lot, turn_ends) WHERE turn_ends IS NOT NULL;

-- What admins have changed.
CREATE TABLE {actions} (
    id BIGINT PRIMARY KEY,
    done_at BIGINT NOT NULL,
    admin NAME NOT NULL,
    method NAME NOT NULL,
    path TEXT NOT NULL,
    detail TEXT
);

-- The settings that were changed in the console, as JSON in one row.
CREATE TABLE {overrides} (
    id BIGINT PRIMARY KEY,
    settings TEXT NOT NULL
);
