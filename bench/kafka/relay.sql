-- From Kafka to Kafka at least once.
CREATE TABLE requests (id BIGINT, note STRING) WITH (
  'connector' = 'kafka', 'topic' = '$input', 'properties.bootstrap.servers' = '$servers', 'format' = 'json',
  'properties.group.id' = '$output', 'scan.startup.mode' = 'earliest-offset', 'properties.fetch.min.bytes' = '1'
);

CREATE TABLE replies (id BIGINT, note STRING) WITH (
  'connector' = 'kafka', 'topic' = '$output', 'properties.bootstrap.servers' = '$servers', 'format' = 'json',
  'sink.delivery-guarantee' = 'at-least-once', 'properties.linger.ms' = '$linger'
);

INSERT INTO replies SELECT id, UPPER(note) FROM requests;
