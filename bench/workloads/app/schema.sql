-- A shop's tables after years of migrations: wide rows, with nullable and variable-width
-- columns in front of the keys.

CREATE TABLE accounts (
    email varchar(120) NOT NULL,
    full_name text NOT NULL,
    phone varchar(24),
    company text,
    country varchar(2) NOT NULL,
    tier varchar(16) NOT NULL,
    status smallint NOT NULL,
    created_at timestamptz NOT NULL,
    account_id bigint NOT NULL
);

CREATE TABLE products (
    title text NOT NULL,
    brand varchar(40),
    description text,
    category varchar(40) NOT NULL,
    cost numeric(10, 2) NOT NULL,
    sku varchar(20) NOT NULL,
    product_id integer NOT NULL
);

CREATE TABLE warehouses (
    name text NOT NULL,
    region varchar(16) NOT NULL,
    warehouse_id smallint NOT NULL
);

CREATE TABLE orders (
    reference varchar(20) NOT NULL,
    coupon varchar(16),
    note text,
    channel varchar(12) NOT NULL,
    status smallint NOT NULL,
    placed_at timestamptz NOT NULL,
    shipped_at timestamptz,
    total numeric(12, 2) NOT NULL,
    warehouse_id smallint,
    account_id bigint,
    order_id bigint NOT NULL
);

CREATE TABLE order_lines (
    gift_note text,
    discount numeric(4, 2),
    sku varchar(20) NOT NULL,
    quantity smallint NOT NULL,
    unit_price numeric(10, 2) NOT NULL,
    product_id integer NOT NULL,
    order_id bigint NOT NULL
);

CREATE TABLE page_views (
    url text NOT NULL,
    referrer text,
    device varchar(10) NOT NULL,
    duration_ms integer,
    viewed_at timestamptz NOT NULL,
    product_id integer,
    account_id bigint
);
