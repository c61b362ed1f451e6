CREATE TABLE orders (
  id integer PRIMARY KEY,
  region text NOT NULL,
  email text NOT NULL,
  amount numeric(12, 2) NOT NULL
);

INSERT INTO orders
SELECT n, (ARRAY['eu', 'us'])[n % 2 + 1], format('buyer%s@shop%s.example', n, n % 5), n / 4.0
FROM generate_series(1, 1000) AS n;

CREATE SCHEMA tenant_acme CREATE TABLE invoices (id integer PRIMARY KEY, number text);
CREATE SCHEMA tenant_globex CREATE TABLE invoices (id integer PRIMARY KEY, number text);
CREATE SCHEMA tenant_initech CREATE TABLE invoices (id integer PRIMARY KEY, number text);

INSERT INTO tenant_acme.invoices VALUES (1, 'A-1'), (2, 'A-2');
-- The repeated number is what per-tenant.yaml trips over.
INSERT INTO tenant_globex.invoices VALUES (1, 'G-1'), (2, 'G-1');
INSERT INTO tenant_initech.invoices VALUES (1, 'I-1');
