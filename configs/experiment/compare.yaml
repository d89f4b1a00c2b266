# @package _global_
# Every method in one table. Add checkpoint=RUN/model.ckpt for the trained model's row.
method: compare
run_dir: runs/compare
data:
  source: vap
