# @package _global_
# Choi et al. 2017 on VAP. Every stage is pinned, so that a change of defaults leaves it alone.
# No hub serves the paper's VOC-trained FCN, so the seed and the pretraining stand in for it.
defaults:
  - override /seed: detector_sam
  - override /network: vgg16_fcn
  - override /descriptor: trunk
  - override /matcher: paper
  - override /fusion: max
  - override /crf: compiled
  - override /pretrain: seed_labels
  - override /train: paper

rounds: 4
stop_early: false
size: 640
data:
  source: vap
  train_frames: 520
  test_frames: 520
thermal:
  scale: 1.0
descriptor:
  standardize: false
crf:
  bilateral_weight: 5.0
  spatial_weight: 3.0
  bilateral_sigma: 50.0
  person_reach: 0.0
  threshold: 0.5
  large_threshold: 0.5
  min_peak: 0.5
  color_sigma: 10.0
  spatial_sigma: 3.0
  iterations: 10
wandb:
  media: true # only for this preset's own data
