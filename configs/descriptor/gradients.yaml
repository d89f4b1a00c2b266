# Edge directions, which need no network.
name: gradients
standardize: false # applies to trunk descriptors only
