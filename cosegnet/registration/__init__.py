"""Calibration from a chessboard, and registration by many homographies (Palmero et al. 2016)."""
