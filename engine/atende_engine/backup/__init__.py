"""Copying a whole installation to a file, and from it into either store."""
