# @package _global_
# Round 1 starts from the backbone's ImageNet weights.
pretrain: null
