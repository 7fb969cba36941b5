"""Turns: the contract with messaging platforms and outside agents, and the way from a message to its reply."""
