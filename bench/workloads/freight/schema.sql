-- A parcel carrier. Depots are numbered within their country; scanners know a parcel only
-- by its tracking number.

CREATE TABLE depots (
    name text NOT NULL,
    address text,
    region varchar(20) NOT NULL,
    kind varchar(12) NOT NULL,
    is_automated boolean NOT NULL,
    latitude float8 NOT NULL,
    longitude float8 NOT NULL,
    opened_on date NOT NULL,
    country varchar(2) NOT NULL,
    depot_no smallint NOT NULL
);

CREATE TABLE couriers (
    full_name text NOT NULL,
    phone varchar(24),
    contractor varchar(40),
    vehicle varchar(16) NOT NULL,
    hourly_rate numeric(6, 2) NOT NULL,
    is_active boolean NOT NULL,
    hired_on date NOT NULL,
    country varchar(2) NOT NULL,
    depot_no smallint NOT NULL,
    courier_id integer NOT NULL
);

CREATE TABLE customers (
    name text NOT NULL,
    email varchar(120) NOT NULL,
    vat_number varchar(20),
    industry varchar(30),
    segment varchar(16) NOT NULL,
    credit_limit numeric(12, 2),
    payment_days smallint NOT NULL,
    signed_up_at timestamptz NOT NULL,
    customer_id bigint NOT NULL
);

-- Walk-in senders have no customer_id.
CREATE TABLE shipments (
    recipient text NOT NULL,
    instructions text,
    dest_postcode varchar(10) NOT NULL,
    service varchar(16) NOT NULL,
    status varchar(12) NOT NULL,
    price numeric(10, 2) NOT NULL,
    insured_value numeric(12, 2),
    needs_signature boolean NOT NULL,
    weight_kg float8 NOT NULL,
    volume_l float8,
    booked_at timestamptz NOT NULL,
    delivered_at timestamptz,
    promised_on date NOT NULL,
    origin_country varchar(2) NOT NULL,
    origin_depot_no smallint NOT NULL,
    dest_country varchar(2) NOT NULL,
    dest_depot_no smallint NOT NULL,
    customer_id bigint,
    tracking_no text NOT NULL
);

-- Sorting machines weigh parcels and have no courier. A misread label matches no shipment.
CREATE TABLE scans (
    remark text,
    exception_code varchar(24),
    device varchar(12) NOT NULL,
    event varchar(20) NOT NULL,
    is_manual boolean NOT NULL,
    weight_kg float8,
    dwell_minutes float8,
    scanned_at timestamptz NOT NULL,
    courier_id integer,
    country varchar(2) NOT NULL,
    depot_no smallint NOT NULL,
    tracking_no text NOT NULL
);
