"""A trunk that both cameras share, and a head for each."""
