"""Planning round by round, as a hosted model does."""
