"""Where people write from, and the shapes of what is said there."""
