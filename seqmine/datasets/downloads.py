"""Fetch public files once, check them against known checksums, and keep them in a cache."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

lazy import pooch

from seqmine.errors import InputError
from seqmine.runtime import progress

_HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Download:
    """A file at one commit of a public repository."""

    repository: str
    commit: str
    path: str
    sha256: str

    @property
    def url(self) -> str:
        host = os.environ.get("SEQMINE_MIRROR") or _HOST
        return f"{host.rstrip('/')}/{self.repository}/{self.commit}/{self.path}"

    def fetch(self) -> Path:
        """The path of the file in the cache, after downloading it if it isn't there."""
        cache = Path(os.environ.get("SEQMINE_CACHE_DIR") or pooch.os_cache("seqmine"))
        file = cache.expanduser() / PurePosixPath(self.path).name
        if file.is_file():
            # Pooch would replace a file that differs, though it may be the user's own.
            if pooch.file_hash(str(file)) != self.sha256:
                raise InputError(
                    f"{file} has another checksum than the published file. "
                    f"Move it away, and seqmine downloads {self.url} in its place."
                )
            return file
        logger = pooch.get_logger()
        level = logger.level
        logger.setLevel("WARNING")
        try:
            with progress(f"Downloading {file.name}"):
                pooch.retrieve(self.url, f"sha256:{self.sha256}", file.name, file.parent)
        except (OSError, ValueError) as error:  # The errors of `requests` are OSErrors too.
            raise InputError(
                f"Can't download {file.name}: {error}\n"
                f"Get it from {self.url} in another way, and save it as {file}"
            ) from error
        finally:
            logger.setLevel(level)
        return file
