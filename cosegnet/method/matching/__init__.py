"""Descriptors, the rig mapping, the flow solver, consistency and warping."""
