/* Baseline A's shop, for PostgreSQL and MariaDB. */
CREATE TABLE stock (sku VARCHAR(64) PRIMARY KEY, units BIGINT NOT NULL);
CREATE TABLE balances (buyer BIGINT PRIMARY KEY, amount BIGINT NOT NULL);
CREATE TABLE points (buyer BIGINT PRIMARY KEY, amount BIGINT NOT NULL);
CREATE TABLE charges (order_id BIGINT PRIMARY KEY, buyer BIGINT NOT NULL, amount BIGINT NOT NULL);
CREATE TABLE orders (
    id SERIAL PRIMARY KEY,
    buyer BIGINT NOT NULL,
    request BIGINT NOT NULL,
    sku VARCHAR(64) NOT NULL,
    total BIGINT NOT NULL,
    UNIQUE (buyer, request)
);

INSERT INTO stock VALUES ('hot', 1000000000);
INSERT INTO balances
WITH digits (d) AS (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))
SELECT a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d, 1000000000
FROM digits a, digits b, digits c, digits e, digits f;
