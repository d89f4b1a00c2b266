# Background subtraction, for static cameras. Nothing is downloaded.
name: background
frames: 31 # the background is the median of so many pairs, spread over each folder
threshold: 40.0 # levels of difference at which a pixel is as likely a person as not
