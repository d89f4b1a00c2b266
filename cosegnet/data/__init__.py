"""Reading images, pairing them, the folder layouts, and the synthetic rig."""
