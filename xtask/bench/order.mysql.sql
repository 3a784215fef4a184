BEGIN;
INSERT INTO orders (buyer, request, sku, total) VALUES (@buyer := FLOOR(RAND() * 100000), UUID_SHORT() % 1000000000000000, 'hot', 1999);
UPDATE balances SET amount = amount - 1999 WHERE buyer = @buyer AND amount >= 1999;
INSERT INTO charges VALUES (LAST_INSERT_ID(), @buyer, 1999);
INSERT INTO points VALUES (@buyer, 19) ON DUPLICATE KEY UPDATE amount = amount + 19;
UPDATE stock SET units = units - 1 WHERE sku = 'hot' AND units > 0;
COMMIT
