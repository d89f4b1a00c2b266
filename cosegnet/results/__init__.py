"""Scores, pictures, the report and exports: all that is made from finished masks."""
