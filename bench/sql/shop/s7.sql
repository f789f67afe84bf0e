-- Window top-N over a window aggregate: the five most viewed pages of each country and minute.
-- reads: click
-- result: append
CREATE TABLE sink (window_start TIMESTAMP(3), country STRING, page STRING, views BIGINT, place BIGINT) WITH ($sink);

INSERT INTO sink
SELECT window_start, country, page, views, place
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, country ORDER BY views DESC, page) AS place
  FROM (
    SELECT window_start, window_end, country, page, COUNT(*) AS views
    FROM TABLE(TUMBLE(TABLE click, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
    GROUP BY window_start, window_end, country, page))
WHERE place <= 5;
