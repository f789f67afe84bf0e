-- Temporal join: each payment in euros, at the rate of its moment.
-- reads: payment rate
-- result: append
-- scale: 0.4
CREATE TABLE sink (id BIGINT, visitor BIGINT, euros DECIMAL(19, 4)) WITH ($sink);

CREATE VIEW latest_rate AS
SELECT currency, euros, ts
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY currency ORDER BY ts DESC) AS place FROM rate)
WHERE place = 1;

INSERT INTO sink
SELECT p.id, p.visitor, p.amount * r.euros
FROM payment p JOIN latest_rate FOR SYSTEM_TIME AS OF p.ts AS r ON r.currency = p.currency;
