-- For PostgreSQL: the tables of examples/postgresql.sql.
CREATE TABLE customers (id bigint PRIMARY KEY, country text NOT NULL);
CREATE TABLE orders (id bigint PRIMARY KEY, customer bigint REFERENCES customers, amount numeric(10, 2));
CREATE TABLE revenue (country text PRIMARY KEY, orders bigint, total numeric(14, 2));

INSERT INTO customers VALUES (1, 'Kenya'), (2, 'Chile'), (3, 'Kenya');
INSERT INTO orders VALUES (1, 1, 10.50), (2, 2, 7.25), (3, 3, 30.00), (4, 1, 2.00);
