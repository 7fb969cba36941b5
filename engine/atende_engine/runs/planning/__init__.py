"""Asking a model for a plan: what it is told, and what it may reply."""
