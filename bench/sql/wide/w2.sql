-- Skew: nine payments in ten have the same key, and their distinct count cannot be summed from parts.
-- reads: payment
-- result: append
CREATE TABLE sink (window_end TIMESTAMP(3), payer BIGINT, visitors BIGINT, spent DECIMAL(38, 2)) WITH ($sink);

CREATE VIEW paid AS SELECT CASE WHEN MOD(visitor, 10) = 0 THEN visitor ELSE 0 END AS payer, visitor, amount, ts FROM payment;

INSERT INTO sink
SELECT window_end, payer, COUNT(DISTINCT visitor), SUM(amount)
FROM TABLE(TUMBLE(TABLE paid, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
GROUP BY window_start, window_end, payer;
