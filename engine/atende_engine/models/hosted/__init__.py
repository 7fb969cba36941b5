"""Models behind a provider's API, called through its SDK."""
