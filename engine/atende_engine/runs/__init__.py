"""Planning an instruction into steps, and running them durably."""
