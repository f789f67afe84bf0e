CREATE TABLE click (
  visitor BIGINT, visit STRING, page STRING, country STRING, load_ms INT, details STRING, ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH ('connector' = 'filesystem', 'path' = '$path', 'format' = '$format');
