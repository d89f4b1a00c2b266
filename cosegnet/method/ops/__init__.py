"""Image kernels, and the stretching of heat into 8-bit levels."""
