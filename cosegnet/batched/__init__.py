"""The kernels again, for batches of torch tensors on any device; see `cosegnet.arrays`.

Importing this package registers them.
"""

from cosegnet.batched import flow, imaging, regions

__all__ = ["flow", "imaging", "regions"]
