"""Objects on disk: a zip of a JSON header and named `.npy` arrays. Nothing is pickled."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ts_gym.common import checks
from ts_gym.common.files import check_format, replacing

Arrays = Mapping[str, NDArray[Any]]


class Format(NamedTuple):
    kind: str
    version: int

    @property
    def stamp(self) -> dict[str, Any]:
        """What every header starts with."""
        return {"format": f"ts-gym {self.kind}", "version": self.version}

    @property
    def header_name(self) -> str:
        return f"{self.kind}.json"


def saving(path: str | PathLike[str], form: Format) -> AbstractContextManager[BinaryIO]:
    """A file that will take the place of `path`, unless that holds something of another kind."""
    if not Path(path).is_file() or not Path(path).stat().st_size:
        return replacing(path)
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if form.header_name in archive.namelist():
            return replacing(path)
    raise ValueError(
        f"{path} is not a saved {form.kind}, and would be lost: delete it, or save elsewhere"
    )


def write(archive: zipfile.ZipFile, form: Format, header: str, arrays: Arrays) -> None:
    archive.writestr(form.header_name, header)
    for key, array in arrays.items():
        with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
            np.save(member, array.copy(), allow_pickle=False)


@contextmanager
def loading(path: str | PathLike[str], form: Format) -> Iterator[zipfile.ZipFile]:
    """Whatever goes wrong within is blamed on the file."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
                return
        except (zipfile.BadZipFile, EOFError, KeyError, OSError, NotImplementedError) as error:
            reason = f"it is cut short, damaged or not a saved {form.kind} ({error})"
        except (ValueError, TypeError, AttributeError) as error:
            reason = str(error)
    raise ValueError(f"cannot load {path}: {reason}")


def read(archive: zipfile.ZipFile, form: Format) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
        checks.within_limit("its size", sum(m.file_size for m in archive.infolist()), 2**31)
    header = json.loads(archive.read(form.header_name))
    check_format(header, form.stamp["format"], form.version)
    names = [name for name in archive.namelist() if name.endswith(".npy")]
    return header, {name.removesuffix(".npy"): _read_array(archive, name) for name in names}


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """It takes no more memory than the member has bytes, whatever shape that claims."""
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, transposed, dtype = np.lib.format.read_array_header_1_0(member)
        return np.frombuffer(member.read(), dtype).reshape(shape, order="F" if transposed else "C")


def fill(live: Arrays, stored: Arrays) -> None:
    for key, array in live.items():
        values = stored[key]
        if values.shape != array.shape or values.dtype.newbyteorder("=") != array.dtype:
            raise ValueError(f"its {key} has the wrong shape or type")
        if values.dtype.kind == "f" and np.isnan(values).any() and not np.isnan(array).any():
            raise ValueError(f"its {key} holds NaN")
        array[...] = values
