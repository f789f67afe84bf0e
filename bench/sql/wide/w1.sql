-- Wide rows: of a hundred answers, all go through a window top-1 and out again.
-- reads: survey
-- result: append
CREATE TABLE sink WITH ($sink) AS
SELECT * FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, a3 ORDER BY a0 DESC, a1, a2) AS place
  FROM TABLE(TUMBLE(TABLE survey, DESCRIPTOR(ts), INTERVAL '10' SECOND)))
WHERE place = 1;
