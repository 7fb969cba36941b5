"""Dates as people write them, in Portuguese, Spanish and English."""
