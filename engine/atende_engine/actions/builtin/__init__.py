"""The built-in actions, one module a family."""
