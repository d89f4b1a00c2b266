"""Teachers, which find people with no training. What they find is the seed: round 0's labels."""
