-- UNNEST: how often each article is sold, and the dearest basket that held it.
-- reads: payment
-- result: updating
-- scale: 2
-- flink: mini-batch
CREATE TABLE sink (item STRING, sold BIGINT, dearest DECIMAL(12, 2)) WITH ($sink);

INSERT INTO sink
SELECT item, COUNT(*), MAX(amount)
FROM payment CROSS JOIN UNNEST(SPLIT(items, ';')) AS basket (item)
GROUP BY item;
