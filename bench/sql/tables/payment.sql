CREATE TABLE payment (
  id BIGINT, visitor BIGINT, amount DECIMAL(12, 2), currency STRING, items STRING, ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH ('connector' = 'filesystem', 'path' = '$path', 'format' = '$format');
