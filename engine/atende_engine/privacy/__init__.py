"""One person's data: finding, exporting and erasing it, and keeping nothing for longer than asked."""
