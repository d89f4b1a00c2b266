# Before round 1, fits a vgg16_fcn's score layers to the seed's labels. It stands in for the
# PASCAL VOC training of Choi et al.'s FCN.
pairs: 64 # the most to fit to, spread over the footage
iterations: 100 # of L-BFGS
penalty: 0.001 # on the squared weights
