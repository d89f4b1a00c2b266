# Choi et al.: the larger probability for each label.
unary: max
thermal_weight: 0.5 # applies to log_odds only
color_floor: 0.0 # likewise
trust: fixed # likewise
lone_weight: 1.0
lone_reach: 0.0
guidance: fused
tolerance: 8.0
