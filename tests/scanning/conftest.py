import pytest

from seqmine.data.scanning import stretches


@pytest.fixture(autouse=True, scope="module")
def _a_task_per_file():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stretches, "_TASKS_PER_THREAD", 10**6)
        yield
