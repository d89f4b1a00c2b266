"""From a checkpoint or a teacher to masks, for one pair or for whole recordings."""
