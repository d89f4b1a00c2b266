"""Writing predictions to disk."""
