# Choi et al.: the larger probability for each label.
unary: max
thermal_weight: 0.5 # applies to log_odds only
color_floor: 0.0 # likewise
trust: fixed # likewise
guidance: fused
tolerance: 8.0
