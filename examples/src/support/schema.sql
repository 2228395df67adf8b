CREATE TABLE customers (
    id     TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    name   TEXT NOT NULL,
    email  TEXT NOT NULL
) STRICT;

CREATE TABLE invoices (
    id           TEXT PRIMARY KEY,
    tenant       TEXT NOT NULL,
    customer_id  TEXT NOT NULL REFERENCES customers,
    issued_on    TEXT NOT NULL,
    description  TEXT NOT NULL,
    state        TEXT NOT NULL CHECK (state IN ('open', 'paid', 'void')),
    amount_cents INTEGER NOT NULL CHECK (amount_cents > 0)
) STRICT;

CREATE TABLE refunds (
    id              INTEGER PRIMARY KEY,
    invoice_id      TEXT NOT NULL REFERENCES invoices,
    amount_cents    INTEGER NOT NULL CHECK (amount_cents > 0),
    issued_by       TEXT NOT NULL,
    idempotency_key TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE tickets (
    id          TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL,
    customer_id TEXT NOT NULL REFERENCES customers,
    state       TEXT NOT NULL CHECK (state IN ('open', 'escalated', 'solved')),
    message     TEXT NOT NULL
) STRICT;

CREATE VIEW invoice_balances AS
SELECT *, (SELECT coalesce(sum(amount_cents), 0) FROM refunds WHERE invoice_id = invoices.id) AS refunded_cents
FROM invoices;
