"""First labels, for round 0, without anybody drawing one."""

from collections.abc import Callable, Sequence

import numpy as np

from cosegnet.views import PersonModel, Views

# Gives up to so many image pairs, spread over one recording.
Sampler = Callable[[int], Sequence[Views[np.ndarray]]]
# Gives the seed for the recording that the sampler draws from.
SeedFactory = Callable[[Sampler], PersonModel]
