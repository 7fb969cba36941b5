"""`atende test`: plays saved conversations against a business folder."""
