-- Every stateful operator of SQL. savepoints/sql-v1 was written by this script, so its queries must stay as they are.
SET 'execution.runtime-mode' = 'streaming';

CREATE TABLE events (
  n BIGINT,
  k AS MOD(n, 5),
  ts AS TIMESTAMPADD(SECOND, CAST(n AS INT), TIMESTAMP '2024-01-01 00:00:00'),
  WATERMARK FOR ts AS ts - INTERVAL '10' SECOND
) WITH (
  'connector' = 'datagen', 'rows-per-second' = '1000000',
  'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '299'
);

CREATE TABLE results (query STRING, a BIGINT, b STRING)
WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'debezium-json');

CREATE VIEW totals AS SELECT k, SUM(n) AS total FROM events GROUP BY k;
CREATE VIEW versions AS
SELECT k, n, ts FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS place FROM events WHERE MOD(n, 7) = 0
) WHERE place = 1;

INSERT INTO results
SELECT 'group', MOD(n, 3), CONCAT_WS(' ', CAST(COUNT(DISTINCT k) AS STRING), CAST(AVG(n * 1.5) AS STRING),
                                     CAST(MAX(CAST(n AS STRING)) AS STRING))
FROM events GROUP BY MOD(n, 3);

INSERT INTO results SELECT 'regroup', MIN(total), CAST(COUNT(*) AS STRING) FROM totals;

INSERT INTO results
SELECT 'hop', SUM(n), CAST(window_end AS STRING)
FROM TABLE(HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '2' MINUTE))
GROUP BY k, window_start, window_end;

INSERT INTO results
SELECT 'session', COUNT(*), CAST(SESSION_END(ts, INTERVAL '30' SECOND) AS STRING)
FROM events GROUP BY n / 100, SESSION(ts, INTERVAL '30' SECOND);

INSERT INTO results
SELECT 'over', n, CAST(SUM(n) OVER (PARTITION BY k ORDER BY ts ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) AS STRING)
FROM events;

INSERT INTO results
SELECT 'long over', n, CAST(SUM(n) OVER (ORDER BY ts ROWS BETWEEN 40 PRECEDING AND CURRENT ROW) AS STRING) FROM events;

INSERT INTO results
SELECT 'first', n, '' FROM (SELECT n, ROW_NUMBER() OVER (PARTITION BY n / 7 ORDER BY ts) AS place FROM events)
WHERE place = 1;

INSERT INTO results
SELECT 'top', n, CAST(place AS STRING) FROM (
  SELECT n, ROW_NUMBER() OVER (PARTITION BY MOD(n, 4) ORDER BY MOD(n * 37, 301)) AS place FROM events
) WHERE place <= 2;

INSERT INTO results
SELECT 'join', a.n, CAST(b.n AS STRING) FROM (SELECT n FROM events) a LEFT JOIN (SELECT n FROM events) b ON a.n = b.n - 200;

INSERT INTO results
SELECT 'interval join', a.n, CAST(b.n AS STRING) FROM events a JOIN events b
ON a.k = b.k AND b.ts BETWEEN a.ts + INTERVAL '4' SECOND AND a.ts + INTERVAL '6' SECOND;

INSERT INTO results
SELECT 'temporal join', e.n, CAST(v.n AS STRING)
FROM events e JOIN versions FOR SYSTEM_TIME AS OF e.ts AS v ON e.k = v.k;

INSERT INTO results SELECT 'sort', n, CAST(ts AS STRING) FROM events ORDER BY ts;
