"""Asking a model what to do next: what it is shown, and what is made of its reply."""
