# The shared trunk's stride-4 activations at unit length, as in the paper.
name: trunk
standardize: true # centre and scale each channel first; the light network needs it
