# @package _global_
# Palmero et al. 2016 on VAP: ten folds, with the paper's grids.
method: baseline
run_dir: runs/baseline_vap
data:
  source: vap
