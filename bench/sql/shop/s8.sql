-- Cumulating windows with a distinct count: each country's visitors so far in ten minutes.
-- reads: click
-- result: append
CREATE TABLE sink (window_end TIMESTAMP(3), country STRING, visitors BIGINT, load_ms INT) WITH ($sink);

INSERT INTO sink
SELECT window_end, country, COUNT(DISTINCT visitor), AVG(load_ms)
FROM TABLE(CUMULATE(TABLE click, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '10' MINUTE))
GROUP BY window_start, window_end, country;
