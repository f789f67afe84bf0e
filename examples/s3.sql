-- Copies the large orders from one folder of the bucket "shop" to another, by country, with its checkpoints there too.
-- The keys come from the AWS_* variables or ~/.aws/credentials:
--
--     weir run examples/s3.sql
--     weir run examples/s3.sql -D s3.endpoint=http://localhost:9000
SET 'execution.checkpointing.dir' = 's3://shop/checkpoints';

CREATE TABLE orders (id BIGINT, country STRING, amount INT)
WITH ('connector' = 'filesystem', 'path' = 's3://shop/orders', 'format' = 'json');

CREATE TABLE large_orders (id BIGINT, amount INT, country STRING) PARTITIONED BY (country)
WITH ('connector' = 'filesystem', 'path' = 's3://shop/large-orders', 'format' = 'csv');

INSERT INTO large_orders SELECT id, amount, country FROM orders WHERE amount >= 100;
