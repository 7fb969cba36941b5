"""What the administrator sees of the work: metrics, spans and log lines, none with what anybody said."""
