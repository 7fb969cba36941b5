"""A business's structured data: collections, their records, and who owns them."""
