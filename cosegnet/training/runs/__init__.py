"""What a run keeps: its folder, its identity, its snapshots and its W&B log."""
