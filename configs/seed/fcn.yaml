# torchvision's FCN with PASCAL VOC labels, the paper's kind of start.
name: fcn
architecture: fcn_resnet50 # or fcn_resnet101
weights: null # a state dict on disk; torchvision's own download when null
