"""Whole runs over the example business, scored against labelled requests."""
