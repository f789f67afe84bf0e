-- From Kafka to Kafka at least once, with neither side waiting to fill a batch.
CREATE TABLE requests (id BIGINT, note STRING) WITH (
  'connector' = 'kafka', 'topic' = '$input', 'properties.bootstrap.servers' = '$servers', 'format' = 'json',
  'properties.group.id' = '$output', 'scan.startup.mode' = 'earliest-offset', 'properties.fetch.min.bytes' = '1'
);

CREATE TABLE replies (id BIGINT, note STRING) WITH (
  'connector' = 'kafka', 'topic' = '$output', 'properties.bootstrap.servers' = '$servers', 'format' = 'json',
  'sink.delivery-guarantee' = 'at-least-once', 'properties.linger.ms' = '0'
);

INSERT INTO replies SELECT id, UPPER(note) FROM requests;
