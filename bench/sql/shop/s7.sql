-- Window top-N over a window aggregate: the five most viewed pages of each country and minute.
-- reads: click
-- result: append
CREATE TABLE sink (window_start TIMESTAMP(3), country STRING, page STRING, hits BIGINT, place BIGINT) WITH ($sink);

INSERT INTO sink
SELECT window_start, country, page, hits, place
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, country ORDER BY hits DESC, page) AS place
  FROM (
    SELECT window_start, window_end, country, page, COUNT(*) AS hits
    FROM TABLE(TUMBLE(TABLE click, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
    GROUP BY window_start, window_end, country, page))
WHERE place <= 5;
