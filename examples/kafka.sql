-- Counts each page's clicks by the minute, from the topic `clicks` into the topic `page_counts`. Create both on a broker
-- at localhost:9092, and send messages such as
--
--     {"page": "/home", "ts": "2026-03-01 10:00:05"}
CREATE TABLE clicks (page STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
WITH ('connector' = 'kafka', 'topic' = 'clicks', 'properties.bootstrap.servers' = 'localhost:9092',
      'properties.group.id' = 'page-counts', 'scan.startup.mode' = 'earliest-offset', 'format' = 'json');

CREATE TABLE page_counts (page STRING, minute_start TIMESTAMP(3), clicks BIGINT)
WITH ('connector' = 'kafka', 'topic' = 'page_counts', 'properties.bootstrap.servers' = 'localhost:9092',
      'key.format' = 'raw', 'key.fields' = 'page', 'value.format' = 'json');

INSERT INTO page_counts
SELECT page, window_start, COUNT(*)
FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
GROUP BY page, window_start, window_end;
