import subprocess
import sys


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def pip_install(what, site):
    options = ("--no-deps", "--no-build-isolation", "--no-index", "--target", site)
    run(sys.executable, "-m", "pip", "install", *options, what)


def run_without(libraries, *arguments):
    """A command in a process that lacks these libraries. This one has imported them already."""
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({libraries!r})); "
        "from seqmine.cli.app import main; main()"
    )
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)
