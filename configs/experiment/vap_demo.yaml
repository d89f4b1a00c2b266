# @package _global_
# vap_iter4 on the synthetic rig, with only its sizes and counts cut, so that a CPU can run it.
defaults:
  - vap_iter4

run_dir: runs/vap_demo
size: 320
data:
  source: synthetic
  train_frames: 54 # all that the rig has
  test_frames: 21
network:
  width: 256
train:
  steps: 24
  crop: 96
