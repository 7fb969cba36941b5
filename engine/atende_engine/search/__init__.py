"""Searching the web, and everything that people said."""
