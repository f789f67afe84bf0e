-- LAG: the page that each click came from.
-- reads: click
-- result: append
-- scale: 0.4
CREATE TABLE sink (visitor BIGINT, page STRING, previous_page STRING) WITH ($sink);

INSERT INTO sink
SELECT visitor, page, LAG(page) OVER (PARTITION BY visitor ORDER BY ts) FROM click;
