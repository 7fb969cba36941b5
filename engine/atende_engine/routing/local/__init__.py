"""A classifier that learns from a router's descriptions and examples, and calls no language model."""
