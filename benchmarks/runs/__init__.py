"""Whole runs over the example business, as model-labelled scenarios. Never tune anything on `held_out/`."""
