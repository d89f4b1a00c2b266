defaults:
  - _self_
  - seed: detector_sam
  - network: light
  - descriptor: gradients
  - matcher: default
  - fusion: log_odds
  - crf: compiled
  - pretrain: none
  - train: default
  - baseline: paper

method: neural # or baseline or compare, as their presets set it
run_dir: null # train: runs/DATE_TIME, new unless one was cut short; evaluate: evaluation/ beside the checkpoint
overwrite: false # replace the run that run_dir holds, instead of continuing it
checkpoint: null # the model that evaluate scores, or that train starts from
calibration: null # a calibVars.yml, in place of the estimated rig or of a scene's own file
compare_seeds: [background, detector_sam, fcn] # each gets a row of its own with method=compare
compare_rivals: [crf_rnn, buys] # those that the comparison trains; the others are only quoted
rounds: 4 # times to train and relabel after the seed
stop_early: true # end after a round that adds nothing, unless the command names rounds
size: 640 # each view is scaled to this long side; pixel settings below refer to it
random_seed: 0
device: auto # for the networks: auto, cpu, cuda or cuda:N
cache_dir: null # seeds, video timing, the baseline's regions and synthetic data; ~/.cache/cosegnet

data:
  root: null
  color: null # in place of a root: two folders or two videos
  thermal: null
  pairs: null # in place of a root: a CSV file with the columns color and thermal
  person: null # where true masks hold several values: the people's, a list of them, or all
  source: null # what to use without a root: synthetic, or vap from Kaggle
  split: null # what evaluate scores: the first of test, val and train that has labels
  max_pairs: 2000 # the most to train on; from more, distinct ones are chosen over all the time
  video_rate: 5.0 # the most frames a second of video to train on
  train_frames: 520 # VAP layout only
  test_frames: 520
  synthetic:
    frames: 40 # for each of three scenes
    width: 320
    height: 240
    seed: 0

thermal:
  palette: auto # or a name such as jet, colours from cold to hot such as 0000ff-ff0000, or brightness
  polarity: auto # white_hot, black_hot, or auto to tell from the people in the footage
  scale: null # thermal's working size over `size`; training enlarges a small sensor at most twice

crop: # where a file holds more than the camera's picture: left, right, top, bottom, whole or [x,y,width,height]
  color: null
  thermal: null

sync: # thermal time = colour time * (1 + drift) + offset
  offset: null # seconds; null estimates it for videos, with drift and dropped frames
  drift: 0.0
  max_offset: 30.0 # seconds, either way, that the estimate searches
  tolerance: null # seconds between the frames of a pair; null suits it to the frame rates

seed: # your own labels, which stand in for the seed on their frames
  path: null # masks, YOLO, COCO or CVAT
  view: null # color or thermal, if neither the path nor the names say
  person: null # where masks hold several values: the people's, a list of them, or all
  fixed: true # masks stay as they are; false makes them a first guess

crf:
  bilateral_weight: 7.0
  spatial_weight: 1.0
  bilateral_sigma: 50.0 # pixels; with person_reach, the most that a person gets
  person_reach: 0.8 # each person's sigma over the root of their area; 0 is one CRF for the image
  threshold: 0.15 # with person_reach and trained heads, a region is where the unary is over this,
  min_peak: 0.97 # and it is a person only if some pixel is over this
  large_threshold: 0.5 # a large person's outline is drawn at this, and a small one's at `threshold`
  color_sigma: 10.0 # levels of the guidance image
  spatial_sigma: 1.5 # pixels
  iterations: 10 # 0 turns the CRF off

people: # how the network's votes for boxes become people, and people become tracks
  min_score: 0.1 # people who score less are dropped
  overlap: 0.33 # two boxes with a greater IoU are one person
  support: 0.1 # the share of a box that must vote for it
  track: true # false takes every frame of a recording as a still
  focus: true # work only around likely people and on what changed; false is slower

wandb:
  mode: offline # offline, online or disabled
  project: cosegnet
  media: false # also log pictures of the footage, and the model's weights
