"""Public data sets, read as their authors released them."""
