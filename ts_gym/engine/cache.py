"""Machine code on disk: one file for each entry point, valid for one version of the source."""

import hashlib
import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.misc.appdirs import user_cache_dir

from ts_gym.common.files import replacing
from ts_gym.common.origin import PACKAGES, digest

CHECKSUM_BYTES = 32
MARKS = rb"ts_gym\.engine|numba|NamedTuple"  # of a file that machine code may depend on


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".pyc")):
            yield entry.read_bytes()
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry)


@cache
def source_stamp() -> str:
    """A hash of every file with compiled code: Numba's own stamp misses edits to a callee."""
    # Packages that are not yet run, since the agents import this module.
    packages = (module_from_spec(spec) for spec in map(find_spec, PACKAGES) if spec)
    texts = (text for package in packages for text in _sources(resources.files(package)))
    kernels = b"".join(text for text in texts if re.search(MARKS, text))
    tools = sys.version, numba.__version__, numba.config.BOUNDSCHECK
    return digest(kernels + repr(tools).encode())


class EntryCache(caching.NullCache):
    """The cache of one entry point, whose name says all that it was compiled from.

    It is in the user's cache folder, so that the install folder may be read-only. Where a file is
    damaged, or the disk is full or read-only, the code is simply compiled again.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def _file(self, codegen: Any) -> Path:
        root = numba.config.CACHE_DIR or user_cache_dir("ts-gym", appauthor=False)
        processor = digest(repr(codegen.magic_tuple()))
        return Path(root, source_stamp(), f"{self.name}-{processor}")

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._file(context.codegen()).read_bytes()
        except OSError:
            return None
        checksum = stored[:CHECKSUM_BYTES]
        code = stored[CHECKSUM_BYTES:]
        if hashlib.sha256(code).digest() != checksum:
            return None
        context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses of this process
            return
        path = self._file(result.codegen)
        code = serialize.dumps(result._reduce())
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(hashlib.sha256(code).digest() + code)
