"""Finding which colour frame and which thermal frame show the same moment."""
