# @package _global_
# The whole method on the synthetic rig, in a few minutes on a CPU.
defaults:
  - override /seed: background

run_dir: runs/demo
rounds: 2
size: 320
data:
  source: synthetic
network:
  scales: 2
train: # a short run gains more from many small steps
  steps: 700
  batch_size: 8
  optimizer: adamw
  lr: 0.002
  trunk_lr: 0.001
  far_share: 0.0 # it need not learn other sites
  invert_share: 0.0
  degrade_share: 0.0
  foreign_share: 0.0
wandb:
  media: true # only for this preset's own data
