"""Every method in one table."""
