"""Loading the kernels that run only once somebody is in sight."""

import numpy as np

from cosegnet.core.settings import PeopleSettings
from cosegnet.core.views import VIEWS
from cosegnet.method.people.grouping import voted_people
from cosegnet.method.people.linking import linked


def load_people_kernels(settings: PeopleSettings) -> None:
    """Groups and links one made-up person, who fills both views."""
    probability = np.ones((16, 16), np.float32)
    votes = np.full((4, 4, 5), (0, 0, 1, 1, 1), np.float32)
    own = {view: voted_people(probability, votes, view, settings) for view in VIEWS}
    linked(own, np.zeros((*probability.shape, 2), np.float32))
