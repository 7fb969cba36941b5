"""A customer's documents, and search over them."""
