import pytest
from reading_helpers import Reader


@pytest.fixture
def read(tmp_path):
    """Reads text, or with `read.refuses` expects an error."""
    return Reader(tmp_path)
