"""The Lightning module, the label store and the outer loop."""
