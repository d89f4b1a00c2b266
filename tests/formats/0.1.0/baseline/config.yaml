# cosegnet baseline folder, format version 1; inputs 627af38cdaf2528f
size: 640
thermal:
  palette: auto
  polarity: auto
  scale: null
network:
  name: light
  backbone: mobilenetv3_large_100
  weights: timm/mobilenetv3_large_100.ra_in1k
  width: 32
  stride: 16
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
method: baseline
run_dir: baseline
checkpoint: null
calibration: null
compare_seeds:
- background
- detector_sam
- fcn
overwrite: false
rounds: 4
random_seed: 0
device: auto
cache_dir: null
data:
  root: vap
  color: null
  thermal: null
  source: vap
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
  name: detector_sam
  path: null
  view: null
  fixed: true
  detector: facebook/detr-resnet-50
  segmenter: facebook/sam2.1-hiera-tiny
  min_score: 0.6
  lying: true
  segmenter_size: 512
train:
  steps: 900
  batch_size: 16
  accumulate: 1
  crop: 96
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
  hog_svm: false
  regions:
    threshold: 4.0
    min_area: 0.002
    otsu_mm: 130.0
    small_otsu_mm: 190.0
    step: 0.04
    flow_size: 320
  mixtures:
    components:
    - 1
    tolerances:
    - 0.01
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
  grids:
    random_forest:
      trees:
      - 16
      depth:
      - 4
      - 8
      share:
      - 0.2
    adaboost:
      stumps:
      - 5
    mlp:
      neurons:
      - 3
    svm_linear:
      c:
      - 1
    svm_rbf:
      c:
      - 10
      gamma:
      - 0.1
wandb:
  mode: offline
  project: cosegnet
  media: false
