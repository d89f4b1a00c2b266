"""Records, settings, errors and safe writes, which every other package uses."""
