-- Takes orders at the input port `in`, and offers the large ones at the output port `out`. Point a NiFi Remote Process
-- Group at http://127.0.0.1:9090/nifi, or try it from the shell:
--
--     echo '{"id": 2, "amount": 500}' | weir site-to-site send http://127.0.0.1:9090 in
--     weir site-to-site receive http://127.0.0.1:9090 out --follow
CREATE TABLE orders (id BIGINT, amount INT, file STRING METADATA FROM 'attributes.filename')
WITH ('connector' = 'site-to-site', 'listen' = '127.0.0.1:9090', 'port' = 'in', 'format' = 'json');

CREATE TABLE large_orders (id BIGINT, amount INT, file STRING)
WITH ('connector' = 'site-to-site', 'listen' = '127.0.0.1:9090', 'port' = 'out', 'format' = 'json');

INSERT INTO large_orders SELECT * FROM orders WHERE amount >= 100;
