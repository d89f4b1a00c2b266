# Background subtraction, for static cameras. Nothing is downloaded.
name: background
frames: 24 # pairs, spread over each folder, that show what the room looks like
threshold: 18.0 # levels of difference at which a pixel is as likely a person as not
