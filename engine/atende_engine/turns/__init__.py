"""Turns: the contract with messaging platforms and external agents, and the way from a message to its reply."""
