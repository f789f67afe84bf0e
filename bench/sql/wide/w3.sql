-- Long keys, of about 70 bytes: the pages that a visit came back to within a minute.
-- reads: click
-- result: append
CREATE TABLE sink (window_end TIMESTAMP(3), visit STRING, page STRING, clicks BIGINT) WITH ($sink);

INSERT INTO sink
SELECT window_end, visit, page, COUNT(*)
FROM TABLE(TUMBLE(TABLE click, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
GROUP BY window_start, window_end, visit, page HAVING COUNT(*) > 1;
