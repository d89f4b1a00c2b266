steps: 450 # optimiser steps in each round
batch_size: 16 # pairs in each pass; a pair gives one crop of each view
accumulate: 1 # passes in each step
crop: 96 # pixels
person_share: 0.5 # of the crops that are placed on a person
decoy_share: 0.3 # and on a false alarm or a bright spot
zoom: 2.0 # crops are scaled by up to this factor, either way
far_share: 0.15 # of the crops that are shrunk twice as much again, to hold near people whole
skew: 0.15 # and stretched and sheared by up to this share
jitter: 0.3 # strength of random brightness, contrast and gamma
recolor_share: 0.5 # of the colour crops that get a random hue
invert_share: 0.1 # of the thermal crops that are turned black-hot
degrade_share: 0.25 # of the crops that are blurred and get noise
foreign_share: 0.15 # of the thermal crops whose ground is the colour view, in grey
paste_share: 0.7 # of the crops that get people pasted in; 0 also stops the pasting of decoys
optimizer: muon # muon, adamw or sgd
lr: 0.004 # for the heads
trunk_lr: 0.002
frozen_stride: 4 # a pretrained light trunk is not trained at this stride or finer
momentum: 0.9
weight_decay: 0.01
schedule: constant # within each round: constant or cosine
warm_up: 0.05 # share of each round over which the rate rises from 0
average: true # predict with the recent average of the weights
dice_weight: 1.0 # added to the cross-entropy
anchor: true # keep to the seed unless both heads disagree with it, and skip unsure pixels
workers: 0 # processes that cut crops; with none, one thread does
