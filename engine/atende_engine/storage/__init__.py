"""Durable state: the database, its migrations, resource tables and jobs."""
