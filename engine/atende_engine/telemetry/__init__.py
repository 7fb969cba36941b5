"""What an operator sees of the work: metrics, spans and log lines, none with what anybody said."""
