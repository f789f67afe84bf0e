-- OVER a range of time: what each visitor has spent in the last minute.
-- reads: payment
-- result: append
CREATE TABLE sink (id BIGINT, visitor BIGINT, payments BIGINT, spent DECIMAL(38, 2)) WITH ($sink);

INSERT INTO sink
SELECT id, visitor, COUNT(*) OVER recent, SUM(amount) OVER recent
FROM payment
WINDOW recent AS (PARTITION BY visitor ORDER BY ts RANGE BETWEEN INTERVAL '1' MINUTE PRECEDING AND CURRENT ROW);
