"""Searching the collections whose records are not people's, by their words and by their meaning."""
