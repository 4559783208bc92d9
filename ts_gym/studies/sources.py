"""The user's source files: those of some modules, and of all the local modules that they import."""

import ast
import importlib.util
import os
import struct
import sys
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from importlib.machinery import SourceFileLoader, all_suffixes
from pathlib import Path
from types import ModuleType
from typing import Any

from ts_gym.common.origin import digest
from ts_gym.experiments.local_code import file_of, is_local

_first_seen: dict[str, tuple[Any, str]] = {}
"""For each loaded module, its spec (which a reload renews) and the digest of its file."""


def source_digests(names: Iterable[str]) -> dict[str, str]:
    """The digest of each file, by module. Nothing is imported to find them."""
    digests: dict[str, str] = {}
    waiting: list[tuple[str, Path | None]] = [(name, None) for name in names]
    while waiting:
        for name, file in _files(*waiting.pop()):
            if name in digests:
                continue
            text = file.read_bytes()
            digests[name] = digest(text)
            _check_current(name, file, digests[name])
            if file.suffix == ".py":
                package = _package_of(name, file)
                waiting += [(other, file.parent) for other in _imports(text, package)]
    return dict(sorted(digests.items()))


def with_submodules(modules: Iterable[str], attributes: Collection[str]) -> list[str]:
    """These modules, and the local submodules that any chain of these attributes leads to."""
    found = sorted(modules)
    if not attributes:
        return found
    for name in found:  # it grows as it is read
        top, *rest = name.split(".")
        folders = [folder for folder in _top_level(top)[1] if is_local(top, folder)]
        for part in rest:
            _, folders = _within(folders, part)
        if folders:
            found += [f"{name}.{part}" for part in attributes if any(_within(folders, part))]
    return found


def _package_of(name: str, file: Path) -> str:
    if name == "__main__":
        return sys.modules[name].__package__ or ""
    return name if file.stem == "__init__" else name.rpartition(".")[0]


def _files(name: str, beside: Path | None) -> Iterator[tuple[str, Path]]:
    """The local files that importing a name runs: its packages', and then its own."""
    parts = name.split(".")
    file, folders = _top_level(parts[0])
    if file is None and not folders and beside:  # the importer may yet add to the path
        file, folders = _within(_around(beside), parts[0])
    for depth in range(1, len(parts) + 1):
        module = ".".join(parts[:depth])
        if depth > 1:
            file, folders = _within(folders, parts[depth - 1])
        file = file_of(sys.modules.get(module)) or file
        if file is None:
            continue
        if not is_local(module, file):
            return
        yield module, file


def _around(folder: Path) -> list[Path]:
    """A folder, those in it, its parent and those beside it."""
    near = (path for level in (folder, folder.parent) for path in [level, *sorted(level.glob("*"))])
    return [path for path in near if os.access(path, os.X_OK) and path.is_dir()]


def _top_level(name: str) -> tuple[Path | None, list[Path]]:
    """A module's file, and the folders of its submodules."""
    if name in sys.modules:
        module = sys.modules[name]
        return file_of(module), [Path(folder) for folder in getattr(module, "__path__", ())]
    spec = importlib.util.find_spec(name) if name else None
    if spec is None:
        return None, []
    file = Path(spec.origin) if spec.origin and Path(spec.origin).is_file() else None
    return file, [Path(folder) for folder in spec.submodule_search_locations or ()]


def _within(folders: list[Path], name: str) -> tuple[Path | None, list[Path]]:
    stems = [stem for folder in folders for stem in (folder / name / "__init__", folder / name)]
    files = (Path(f"{stem}{suffix}") for stem in stems for suffix in all_suffixes())
    packages = [folder / name for folder in folders if (folder / name).is_dir()]
    return next(filter(Path.is_file, files), None), packages


@lru_cache(maxsize=1024)
def _imports(text: bytes, package: str) -> list[str]:
    """Every name that a source may import, at any depth."""
    try:
        tree = ast.parse(text)
    except SyntaxError:  # it cannot run, so it imports nothing
        return []
    names = []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():
                base = "." * node.level + (node.module or "")
                names += [f"{base.removesuffix('.')}.{alias.name}" for alias in node.names]
            case ast.Call(args=[ast.Constant(str(name)), *_]):
                if ast.unparse(node.func).endswith(("import_module", "__import__")):
                    names.append(name)
    depth = package.count(".") + 1 if package else 0
    reachable = [name for name in names if not name.startswith("." * (depth + 1))]
    return [importlib.util.resolve_name(name, package) for name in reachable]


def _check_current(name: str, file: Path, now: str) -> None:
    """Results of the code in memory must not be stored as those of a newer file."""
    module = sys.modules.get(name)
    if module is None or name == "__main__" or module.__spec__ is None:
        return
    spec, before = _first_seen.get(name, (None, now))
    was_seen = spec is module.__spec__
    is_edited = before != now if was_seen else _is_newer_than_import(module, file)
    if is_edited:
        raise ValueError(
            f"{file} was edited after it was imported, so its older code would run: "
            "reload it, or restart Python"
        )
    _first_seen[name] = module.__spec__, now


def _is_newer_than_import(module: ModuleType, file: Path) -> bool:
    """An import notes the source's time and size in the .pyc file (PEP 552), where it can."""
    spec = module.__spec__
    if not (spec and spec.cached and isinstance(spec.loader, SourceFileLoader)):
        return False
    cached = Path(spec.cached)
    if sys.dont_write_bytecode or not cached.is_file() or not os.access(cached.parent, os.W_OK):
        return False
    by_hash, *noted = struct.unpack_from("<4xIII", cached.read_bytes())
    status = file.stat()
    return not by_hash and noted != [int(status.st_mtime) % 2**32, status.st_size]
