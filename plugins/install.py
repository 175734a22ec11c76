"""Install every plugin in this folder, editable, beside a seqmine that is installed already."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

if __name__ == "__main__":
    # Without seqmine here, this fails, and pip never goes looking for that name in a registry.
    print(f"Installing the plugins for seqmine {version('seqmine')}")
    folders = [
        f"--editable={file.parent}" for file in Path(__file__).parent.glob("*/pyproject.toml")
    ]
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *folders], check=True)
