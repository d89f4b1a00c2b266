"""The network, the matcher and their image kernels: plain maths, with no files or frameworks."""
