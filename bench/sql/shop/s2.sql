-- Interval join: the clicks of the half minute before each payment.
-- reads: click payment
-- result: append
-- scale: 0.4
CREATE TABLE sink (id BIGINT, page STRING, amount DECIMAL(12, 2)) WITH ($sink);

INSERT INTO sink
SELECT p.id, c.page, p.amount
FROM payment p JOIN click c ON c.visitor = p.visitor AND c.ts BETWEEN p.ts - INTERVAL '30' SECOND AND p.ts;
