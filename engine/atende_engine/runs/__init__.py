"""Taking an instruction through its rounds, durably."""
