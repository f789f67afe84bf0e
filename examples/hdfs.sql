-- Copies the large orders from one HDFS folder to another, by country, with its checkpoints on HDFS too:
--
--     HADOOP_CONF_DIR=/etc/hadoop/conf weir run examples/hdfs.sql
SET 'execution.checkpointing.dir' = 'hdfs:///shop/checkpoints';

CREATE TABLE orders (id BIGINT, country STRING, amount INT)
WITH ('connector' = 'filesystem', 'path' = 'hdfs:///shop/orders', 'format' = 'json');

CREATE TABLE large_orders (id BIGINT, amount INT, country STRING) PARTITIONED BY (country)
WITH ('connector' = 'filesystem', 'path' = 'hdfs:///shop/large-orders', 'format' = 'csv');

INSERT INTO large_orders SELECT id, amount, country FROM orders WHERE amount >= 100;
