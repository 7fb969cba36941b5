"""What every package uses: errors, the clock, types, settings, words and the URL guard."""
