-- Joins two tables of Debezium changes, and keeps each country's revenue right as orders change and customers move.
--
--     weir run examples/change_data_join.sql                                        # the final table
--     weir run examples/change_data_join.sql -D execution.runtime-mode=streaming    # its changes
CREATE TABLE customers (id BIGINT, country STRING, PRIMARY KEY (id) NOT ENFORCED)
WITH ('connector' = 'filesystem', 'path' = 'examples/data/customer_changes.jsonl', 'format' = 'debezium-json');

CREATE TABLE orders (id BIGINT, customer BIGINT, amount DECIMAL(10, 2), PRIMARY KEY (id) NOT ENFORCED)
WITH ('connector' = 'filesystem', 'path' = 'examples/data/order_changes.jsonl', 'format' = 'debezium-json');

SELECT c.country, COUNT(*) AS orders, SUM(o.amount) AS revenue
FROM orders AS o JOIN customers AS c ON o.customer = c.id
GROUP BY c.country;
