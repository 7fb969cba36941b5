"""A business's rules: what they are, what they decide, and what they say."""
