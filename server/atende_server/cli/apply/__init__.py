"""`atende apply`: a business as files."""
