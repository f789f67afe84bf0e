-- Keeps each country's revenue in PostgreSQL, from its tables of orders and customers. Make them with
--
--     createdb shop && psql shop -f examples/data/shop.sql
--
-- libpq takes the user and the password from PGUSER and PGPASSWORD or ~/.pgpass, unless the options give them.
CREATE TABLE orders (id BIGINT, customer BIGINT, amount DECIMAL(10, 2), now AS PROCTIME())
WITH ('connector' = 'jdbc', 'url' = 'jdbc:postgresql://localhost:5432/shop', 'table-name' = 'orders');

CREATE TABLE customers (id BIGINT, country STRING)
WITH ('connector' = 'jdbc', 'url' = 'jdbc:postgresql://localhost:5432/shop', 'table-name' = 'customers',
      'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.expire-after-write' = '1 min');

CREATE TABLE revenue (country STRING, orders BIGINT, total DECIMAL(14, 2), PRIMARY KEY (country) NOT ENFORCED)
WITH ('connector' = 'jdbc', 'url' = 'jdbc:postgresql://localhost:5432/shop', 'table-name' = 'revenue');

INSERT INTO revenue
SELECT c.country, COUNT(*), SUM(o.amount)
FROM orders AS o JOIN customers FOR SYSTEM_TIME AS OF o.now AS c ON c.id = o.customer
GROUP BY c.country;
