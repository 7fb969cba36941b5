"""Routers, which choose the agent for a message."""
