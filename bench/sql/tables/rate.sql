CREATE TABLE rate (
  currency STRING, euros DECIMAL(6, 2), ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH ('connector' = 'filesystem', 'path' = '$path', 'format' = '$format');
