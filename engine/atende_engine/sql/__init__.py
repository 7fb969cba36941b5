"""SQL from a model or a user, run apart from the database on a copy of what its audience may see."""
