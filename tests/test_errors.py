import pytest

from seqmine.errors import failure


@pytest.mark.parametrize(
    ("names", "place"),
    [({"__file__": "run.py"}, "run.py"), ({}, "mine")],
    ids=["script", "notebook"],
)
def test_a_failure_is_placed_in_code_that_lost_its_file_on_the_way_to_a_worker(names, place):
    exec(compile("def mine():\n    1 / 0", "<dynamic-code>", "exec"), names)
    with pytest.raises(ZeroDivisionError) as raised:
        names["mine"]()
    error = raised.value.with_traceback(raised.tb.tb_next)  # without this test's own frame
    assert failure(error) == f"ZeroDivisionError: division by zero. See {place}, line 2"
