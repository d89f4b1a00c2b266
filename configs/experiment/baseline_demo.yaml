# @package _global_
# Palmero et al. 2016 on the synthetic rig, with smaller grids, in a few minutes on a CPU.
method: baseline
run_dir: runs/baseline_demo
data:
  source: synthetic
  synthetic:
    frames: 200
baseline:
  mixtures:
    components: [2, 4, 8]
    tolerances: [1e-2, 1e-3]
  grids:
    random_forest:
      trees: [16, 32, 64, 128]
      depth: [4, 8, 16, 32]
      share: [0.1, 0.2, 0.4]
    adaboost:
      stumps: [10, 20, 50]
    mlp:
      neurons: [2, 5, 10, 20]
    svm_linear:
      c: [1e-2, 1e-1, 1, 1e1]
    svm_rbf:
      c: [1e-1, 1, 1e1, 1e2]
      gamma: [1e-3, 1e-2, 1e-1, 1]
