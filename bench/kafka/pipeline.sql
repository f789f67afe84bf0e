-- Bids from Kafka, summed by auction for every ten seconds, to Kafka exactly once and to PostgreSQL by key.
CREATE TABLE bids (
  auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH (
  'connector' = 'kafka', 'topic' = '$input', 'properties.bootstrap.servers' = '$servers', 'format' = 'json',
  'properties.group.id' = '$output', 'scan.startup.mode' = 'earliest-offset',
  'scan.bounded.mode' = 'specific-offsets', 'scan.bounded.specific-offsets' = '$ends'
);

CREATE TABLE to_kafka (auction BIGINT, starts TIMESTAMP(3), bids BIGINT, total BIGINT, highest BIGINT)
WITH (
  'connector' = 'kafka', 'topic' = '$output', 'properties.bootstrap.servers' = '$servers', 'format' = 'json',
  'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '$output',
  'properties.transaction.timeout.ms' = '600000'
);

CREATE TABLE to_postgres (
  auction BIGINT, starts TIMESTAMP(3), bids BIGINT, total BIGINT, highest BIGINT,
  PRIMARY KEY (auction, starts) NOT ENFORCED
) WITH ($database);

CREATE VIEW totals AS
SELECT auction, window_start, COUNT(*) AS bids, SUM(price) AS total, MAX(price) AS highest
FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND))
GROUP BY auction, window_start, window_end;

EXECUTE STATEMENT SET BEGIN
  INSERT INTO to_kafka SELECT * FROM totals;
  INSERT INTO to_postgres SELECT * FROM totals;
END;
