import subprocess
import sys

import pytest

from seqmine.cli.advice import for_command
from seqmine.errors import failure, flag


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


def test_an_option_with_a_range_is_named_once_on_the_command_line():
    message = f"Name them, as in {flag('columns', 'FIRST:LAST')}."
    assert for_command(message, ["--columns"]) == message


def test_help_and_a_star_import_work_without_scikit_learn():
    code = (
        "import pydoc, sys; sys.modules['sklearn'] = None; from seqmine.predict import *; "
        "print('TermTransformer(' in pydoc.render_doc('seqmine.predict'), callable(fit))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False True\n"
