# A detector finds the people and SAM outlines them. Each is a hub name or a local folder.
name: detector_sam
detector: facebook/detr-resnet-50
segmenter: facebook/sam2.1-hiera-tiny
min_score: 0.6 # weaker detections are dropped
lying: true # also search the colour view turned on each side, for people who lie down
segmenter_size: 512 # SAM 2's input; the first SAM always takes 1024
