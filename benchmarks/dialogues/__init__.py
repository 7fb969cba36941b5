"""Recorded support dialogues, replayed through the engine."""
