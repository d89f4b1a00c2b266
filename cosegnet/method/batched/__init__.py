"""The kernels again, for batches of torch tensors on any device; see `cosegnet.core.arrays`.

Importing this package registers them.
"""

from cosegnet.method.batched import flow, histogram, imaging

__all__ = ["flow", "histogram", "imaging"]
