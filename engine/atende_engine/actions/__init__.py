"""What a plan can do, one module a family."""
