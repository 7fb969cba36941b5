"""Planning from examples, as the embedded model does."""
