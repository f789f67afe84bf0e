-- An outer join of two aggregates, aggregated again: spending by the number of clicks.
-- reads: click payment
-- result: updating
-- scale: 0.4
-- flink: mini-batch
-- verify: mini-batch
CREATE TABLE sink (clicks BIGINT, visitors BIGINT, buyers BIGINT, spent DECIMAL(38, 2)) WITH ($sink);

INSERT INTO sink
SELECT c.clicks, COUNT(*), COUNT(p.visitor), SUM(p.spent)
FROM (SELECT visitor, COUNT(*) AS clicks FROM click GROUP BY visitor) c
LEFT JOIN (SELECT visitor, SUM(amount) AS spent FROM payment GROUP BY visitor) p ON p.visitor = c.visitor
GROUP BY c.clicks;
