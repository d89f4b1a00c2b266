# A detector finds the people and SAM outlines them. Each is a hub name or a local folder.
name: detector_sam
detector: facebook/detr-resnet-50
segmenter: facebook/sam2.1-hiera-tiny
min_score: 0.5 # a person whom no look scores this high is dropped
lying: true # also search both views turned on each side, for people who lie down
time: true # in a sequence, also go by motion and by the frames before and after
int8: true # on an x86 CPU with AVX2, run the backbones of DETR and SAM 2 in 8 bits
segmenter_size: 256 # SAM 2's input for each person, doubled for a near one; the first SAM always takes 1024
