# cosegnet run folder, format version 2
size: 96
thermal:
  palette: auto
  polarity: auto
  scale: 1
network:
  name: light
  backbone: test_efficientnet
  weights: null
  width: 8
  stride: 8
  global_gates: false
  scales: 2
descriptor:
  name: gradients
  standardize: false
matcher:
  rig: estimate
  radius: 8
  pool: 4
  alpha: 0.3
  truncation: 6.0
  gamma: 0.007
  iterations: 2
  subpixel_sigma: 3.0
  filter_sigma: 30.0
  filter_contrast: 30.0
  _target_: null
  options: {}
fusion:
  unary: log_odds
  thermal_weight: 0.6
  color_floor: 0.07
  lone_weight: 2.0
  lone_reach: 0.04
  trust: learned
  guidance: fused
  tolerance: 8.0
crf:
  name: compiled
  bilateral_weight: 7.0
  spatial_weight: 1.0
  bilateral_sigma: 50.0
  person_reach: 0.8
  threshold: 0.05
  min_peak: 0.9
  color_sigma: 10.0
  spatial_sigma: 1.5
  iterations: 10
method: neural
run_dir: run
checkpoint: null
calibration: null
compare_seeds:
- background
- detector_sam
- fcn
overwrite: false
rounds: 1
random_seed: 0
device: auto
cache_dir: null
data:
  root: pairs
  color: null
  thermal: null
  source: null
  split: null
  max_pairs: 2000
  video_rate: 5.0
  train_frames: 520
  test_frames: 520
  synthetic:
    frames: 40
    width: 320
    height: 240
    seed: 0
sync:
  offset: null
  drift: 0.0
  max_offset: 30.0
  tolerance: null
seed:
  name: background
  path: null
  view: null
  fixed: true
  frames: 24
  threshold: 18.0
train:
  steps: 200
  batch_size: 2
  accumulate: 1
  crop: 64
  person_share: 0.5
  decoy_share: 0.3
  zoom: 2.0
  skew: 0.15
  jitter: 0.3
  recolor_share: 0.5
  paste_share: 0.7
  optimizer: adamw
  lr: 0.004
  trunk_lr: 0.002
  frozen_stride: 4
  momentum: 0.9
  weight_decay: 0.01
  schedule: constant
  warm_up: 0.05
  average: true
  dice_weight: 1.0
  anchor: true
  workers: 0
baseline:
  background_frames: null
  object_overlap: 0.1
  subject_overlap: 0.6
  hog_svm: true
  regions:
    threshold: 4.0
    min_area: 0.002
    otsu_mm: 130.0
    small_otsu_mm: 190.0
    step: 0.04
    flow_size: 320
  mixtures:
    components:
    - 2
    - 4
    - 6
    - 8
    - 10
    - 12
    tolerances:
    - 0.01
    - 0.001
    - 0.0001
    - 1.0e-05
    thresholds:
    - -3.0
    - -2.5
    - -2.0
    - -1.5
    - -1.25
    - -1.0
    - -0.75
    - -0.5
    - -0.4
    - -0.3
    - -0.2
    - -0.1
    - 0.0
    - 0.1
    - 0.2
    - 0.3
    - 0.4
    - 0.5
    - 0.75
    - 1.0
    - 1.25
    - 1.5
    - 2.0
    - 2.5
    - 3.0
  fusions:
  - random_forest
  - adaboost
  - mlp
  - svm_linear
  - svm_rbf
  grids:
    random_forest:
      trees:
      - 1
      - 2
      - 4
      - 8
      - 16
      - 32
      - 64
      - 128
      depth:
      - 2
      - 4
      - 8
      - 16
      - 32
      - 64
      share:
      - 0.05
      - 0.1
      - 0.2
      - 0.4
      - 0.8
      - 1
    adaboost:
      stumps:
      - 10
      - 20
      - 50
      - 100
      - 200
      - 500
      - 1000
    mlp:
      neurons:
      - 2
      - 5
      - 10
      - 15
      - 20
      - 25
      - 30
      - 35
      - 40
      - 45
      - 50
      - 60
      - 70
      - 80
      - 90
      - 100
    svm_linear:
      c:
      - 1.0e-07
      - 1.0e-06
      - 1.0e-05
      - 0.0001
      - 0.001
      - 0.01
      - 0.1
      - 1
      - 10.0
      - 100.0
      - 1000.0
      - 10000.0
    svm_rbf:
      c:
      - 1.0e-07
      - 1.0e-06
      - 1.0e-05
      - 0.0001
      - 0.001
      - 0.01
      - 0.1
      - 1
      - 10.0
      - 100.0
      - 1000.0
      - 10000.0
      gamma:
      - 1.0e-07
      - 1.0e-06
      - 1.0e-05
      - 0.0001
      - 0.001
      - 0.01
      - 0.1
      - 1
      - 10.0
      - 100.0
wandb:
  mode: disabled
  project: cosegnet
  media: false
