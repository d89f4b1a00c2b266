# Choi et al.: no rig, and a flow vector for every cell. The ratios are Liu et al.'s.
rig: resize
radius: 12
pool: 1
alpha: 0.35
truncation: 7.0
gamma: 0.000875
iterations: 4
subpixel_sigma: 4.0
filter_sigma: 30.0
filter_contrast: 30.0
_target_: null
options: {}
