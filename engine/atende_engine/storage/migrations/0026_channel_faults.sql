-- Apart from the channel, so that a fault changes neither its revision nor what servers have cached.
CREATE TABLE channel_faults (
    customer_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    reason TEXT NOT NULL,
    at TEXT NOT NULL,
    PRIMARY KEY (customer_id, channel_id),
    FOREIGN KEY (customer_id, channel_id) REFERENCES channels (customer_id, id) ON DELETE CASCADE
);
