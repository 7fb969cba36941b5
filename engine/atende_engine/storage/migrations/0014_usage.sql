-- Each server process adds to rows of its own. `batch` is the last that it added, so one sent again counts once.
CREATE TABLE model_usage (
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    day TEXT NOT NULL,
    model TEXT NOT NULL,
    writer TEXT NOT NULL,
    batch BIGINT NOT NULL,
    calls BIGINT NOT NULL,
    unpriced_calls BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    nanodollars BIGINT NOT NULL,
    PRIMARY KEY (customer_id, day, model, writer)
);
