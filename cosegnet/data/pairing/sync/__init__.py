"""Lining up two videos in time."""
