# @package _global_
# The whole method on the synthetic rig, in a few minutes on a CPU.
defaults:
  - override /seed: background

run_dir: runs/demo
rounds: 2
size: 320
data:
  source: synthetic
train:
  steps: 450
