import os
from pathlib import Path

import pytest
from hypothesis import settings

# Test workers run side by side, so each keeps to one core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public files that may not be redistributed with the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("LYAVIZ_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("no real data files: set LYAVIZ_TEST_DATA to their folder")
    return folder
