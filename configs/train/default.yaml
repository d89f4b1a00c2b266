steps: 1500 # optimiser steps in each round
batch_size: 4 # pairs in each pass; a pair gives one crop of each view
accumulate: 1 # passes in each step
crop: 160 # pixels
person_share: 0.5 # of the crops that are placed on a person
decoy_share: 0.3 # and on a false alarm or a bright spot
zoom: 1.5 # crops are scaled by up to this factor, either way
jitter: 0.3 # strength of random brightness, contrast and gamma
recolor_share: 0.5 # of the colour crops that get a random hue
paste_share: 0.7 # of the crops that get people from another pair pasted in
optimizer: adamw # adamw or sgd
lr: 0.003 # for the heads
trunk_lr: 0.001
momentum: 0.9
weight_decay: 0.01
schedule: cosine # within each round: cosine with a warm-up, or constant
dice_weight: 1.0 # added to the cross-entropy
anchor: true # keep to the seed unless both heads disagree with it, and skip unsure pixels
workers: 0 # processes that load crops
