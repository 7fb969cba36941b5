"""The messaging platforms that a channel can be connected to."""
