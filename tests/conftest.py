import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("COSEGNET_TEST_DATA"):
        pytest.skip("COSEGNET_TEST_DATA is not set")
    return Path(os.environ["COSEGNET_TEST_DATA"])
