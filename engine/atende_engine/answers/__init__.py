"""Checks, in code, that what a model says to a person is borne out by what it was shown and what was done."""
