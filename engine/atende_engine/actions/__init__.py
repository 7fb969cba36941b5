"""What a plan can do: how an action is declared, what it can reach, and the catalogue."""
