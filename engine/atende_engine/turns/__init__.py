"""Turns: the way from a channel's message to its reply, and an operator's part in it."""
