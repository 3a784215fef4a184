-- One order, for pgbench. Everyone queues for the stock's row, so it is taken just before the commit.
\set buyer random(0, 99999)
\set request random(0, 1000000000000000)
BEGIN;
INSERT INTO orders (buyer, request, sku, total) VALUES (:buyer, :request, 'hot', 1999) RETURNING id AS order_id \gset
UPDATE balances SET amount = amount - 1999 WHERE buyer = :buyer AND amount >= 1999;
INSERT INTO charges VALUES (:order_id, :buyer, 1999);
INSERT INTO points VALUES (:buyer, 19) ON CONFLICT (buyer) DO UPDATE SET amount = points.amount + 19;
UPDATE stock SET units = units - 1 WHERE sku = 'hot' AND units > 0;
COMMIT;
