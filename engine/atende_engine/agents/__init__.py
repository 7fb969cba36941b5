"""Agents, which answer a channel: our own, and those hosted elsewhere."""
