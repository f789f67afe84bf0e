-- JSON functions: load times by device and campaign, each minute.
-- reads: click
-- result: append
CREATE TABLE sink (window_start TIMESTAMP(3), device STRING, campaign STRING, clicks BIGINT, slowest INT, widest INT) WITH ($sink);

CREATE VIEW unpacked AS
SELECT ts, load_ms, JSON_VALUE(details, '$$.device') AS device, JSON_VALUE(details, '$$.campaign') AS campaign,
  JSON_VALUE(details, '$$.screen.width' RETURNING INTEGER) AS width
FROM click;

INSERT INTO sink
SELECT window_start, device, campaign, COUNT(*), MAX(load_ms), MAX(width)
FROM TABLE(TUMBLE(TABLE unpacked, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
GROUP BY window_start, window_end, device, campaign;
