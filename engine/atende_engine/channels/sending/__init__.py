"""What goes out through a connector, and what becomes of it."""
