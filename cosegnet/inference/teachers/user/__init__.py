"""The user's own boxes and masks, as seeds."""
