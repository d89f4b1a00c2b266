"""The commands that need no package of their own, from checking the input to the last line."""
