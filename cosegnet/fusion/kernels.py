"""How numba compiles the CRF."""

from typing import Any

from numba import njit

type Lanes = Any  # see `method.ops.lanes`

# Called from Python, and cached with all that it calls. numba watches only the kernel's own file,
# so touch that after changing another.
kernel = njit(cache=True, nogil=True, error_model="numpy")

_INNER = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
allocating = njit(**_INNER)
# These allocate nothing, and counting their arrays' references would cost more than their work.
part = njit(_nrt=False, **_INNER)
inlined = njit(_nrt=False, forceinline=True, **_INNER)
