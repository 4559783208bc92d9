"""A comparison in a folder. It takes an earlier one's place in one step, and only if allowed."""

import json
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ts_gym.common.files import move_over
from ts_gym.common.origin import digest
from ts_gym.experiments.results.manifest import (
    Manifest,
    cell_entry,
    new_manifest,
    outcome_of,
    read_manifest,
)
from ts_gym.experiments.results.parts import Runs, read_runs, write_runs
from ts_gym.experiments.results.record import Record
from ts_gym.experiments.results.storage import Folder

Kind = TypeVar("Kind", bound=Record)
RUNS_AT_ONCE = 20_000
COMMAND_FILES = (
    "regret.png",
    "table.csv",
    "trust.png",
    "next-round.csv",
    "blend.csv",
    "pending.csv",
)
Writers = Mapping[str, Callable[[Path], None]]
"""Files that go with a comparison: for each name, what writes it to a path."""


def load_comparison(folder: Folder, manifest: Manifest, kind: type[Kind]) -> Kind:
    cells = manifest["cells"]
    found = read_runs(folder.all_parts(), manifest["runs"], {c["id"]: slice(None) for c in cells})
    stored = {identity: (seeds, measures) for identity, seeds, measures in found}
    if len(stored) < len(cells):
        raise ValueError(f"{folder.path} has lost some of its runs")
    outcomes = {cell["agent"]: outcome_of(cell, stored[cell["id"]][1]) for cell in cells}
    for outcome in outcomes.values():
        outcome.condense_arms()
    first = cells[0]
    rounds = np.array(manifest["checkpoints"][str(first["horizon"])])
    seeds, _ = stored[first["id"]]
    rate = first.get("lai_robbins_rate")
    return kind(outcomes, rounds, seeds, first["problem"], manifest["settings"], rate)


def check_destination(
    path: str | PathLike[str],
    names: Collection[str],
    replace: bool,
    *,
    labels: Iterable[str],
    runs: int,
    settings: dict[str, Any],
) -> Manifest | None:
    """Refuse all that can be refused before playing. `settings` may be just those known so far."""
    folder = Folder(path)
    earlier = folder.check("comparison", names)
    if earlier is None:
        return None
    alike = (
        earlier["runs"] == runs
        and {cell["agent"] for cell in earlier["cells"]} == set(labels)
        and earlier["settings"].get("checkpoints") == settings.get("checkpoints")
        and json.loads(json.dumps(settings)).items() <= earlier["settings"].items()
    )
    if not alike and not replace:
        raise _different(folder)
    ours = _own_files(folder, earlier)
    if folder.is_changing_over() and folder.manifest_file.exists():
        ours |= _own_files(folder, read_manifest(folder.manifest_file))
    for name in names:
        if (folder.path / name).exists() and name not in ours:
            raise ValueError(
                f"{folder.path / name} is in the way, and is not as ts-gym wrote it: "
                "move it, or use another folder"
            )
    return earlier


def save_comparison(
    results: Record, path: str | PathLike[str], replace: bool, writers: Writers
) -> None:
    if not isinstance(replace, bool):
        raise TypeError(f"replace must be True or False, not {replace!r:.40}")
    folder = Folder(path)
    folder.check("comparison", writers)  # before the lock leaves a file in someone else's folder
    with folder.locked():
        _settle(folder)
        earlier = check_destination(
            path,
            writers,
            replace,
            labels=results.labels,
            runs=len(results.seeds),
            settings=results.settings,
        )
        kept: dict[str, str] = {}
        if earlier and not replace:
            if not _same_runs(load_comparison(folder, earlier, Record), results):
                raise _different(folder)
            if not writers:
                kept = _own_files(folder, earlier)
        try:
            _prepare(folder.incoming, results, writers, kept)
        except BaseException:
            folder.discard_incoming()
            raise
        _change_over(folder)


def _different(folder: Folder) -> ValueError:
    return ValueError(
        f"{folder.path} holds a different comparison: "
        "use another folder, or discard that one with replace=True"
    )


def _same_runs(stored: Record, new: Record) -> bool:
    pairs: list[tuple[Any, Any]] = [(stored.seeds, new.seeds), (stored.rounds, new.rounds)]
    for label, outcome in stored.outcomes.items():
        measures = new.outcomes[label].measures
        if not outcome.measures.keys() <= measures.keys():
            return False
        pairs += [(values, measures[name]) for name, values in outcome.measures.items()]
        counts = new.outcomes[label].arm_counts
        if outcome.arm_counts is not None:
            if counts is None:
                return False
            pairs.append((outcome.arm_counts, counts))
    return all(np.array_equal(first, second, equal_nan=True) for first, second in pairs)


def _digests(folder: Folder, names: Iterable[str]) -> dict[str, str]:
    files = (folder.path / name for name in names)
    return {file.name: digest(file.read_bytes()) for file in files if file.is_file()}


def _own_files(folder: Folder, manifest: Manifest) -> dict[str, str]:
    """The files that were saved with a comparison and are unchanged, with their digests."""
    present = _digests(folder, COMMAND_FILES)
    if "files" in manifest:
        return dict(present.items() & manifest["files"].items())
    # Version 0.1 kept no list, but its command always wrote these two.
    return present if {"regret.png", "table.csv"} <= present.keys() else {}


def _prepare(incoming: Folder, results: Record, writers: Writers, kept: dict[str, str]) -> None:
    """Write everything beside the earlier comparison. The manifest comes last."""
    horizon = int(results.rounds[-1])
    cells = [
        cell_entry(
            uuid.uuid4().hex, results.title, label, outcome, horizon, results.lai_robbins_rate
        )
        for label, outcome in results.outcomes.items()
    ]
    incoming.create()
    write_runs(incoming.comparison_part, ([runs] for runs in _in_pieces(results, cells)))
    for name, write in writers.items():
        write(incoming.path / name)
    manifest = new_manifest(
        "comparison",
        runs=len(results.seeds),
        settings=results.settings,
        checkpoints={str(horizon): results.rounds.tolist()},
        cells=cells,
        files=kept | _digests(incoming, writers),
    )
    incoming.write_manifest(manifest)


def _in_pieces(results: Record, cells: list[dict[str, Any]]) -> Iterator[Runs]:
    for cell in cells:
        measures = results.outcomes[cell["agent"]].measures
        for first in range(0, len(results.seeds), RUNS_AT_ONCE):
            some = slice(first, first + RUNS_AT_ONCE)
            yield Runs(cell, first, results.seeds[some], {k: v[some] for k, v in measures.items()})


def _settle(folder: Folder) -> None:
    """Finish or undo a save that was stopped."""
    if folder.is_changing_over():
        _change_over(folder)
    else:
        folder.discard_incoming()


def _change_over(folder: Folder) -> None:
    """Each step can be taken again, and none leaves two comparisons' rows together."""
    incoming = folder.incoming
    for part in folder.parts():
        if part != folder.comparison_part:
            part.unlink()
    if incoming.comparison_part.exists():
        move_over(incoming.comparison_part, folder.comparison_part)
    names = read_manifest(incoming.manifest_file)["files"]
    if folder.manifest_file.exists():
        for name in _own_files(folder, read_manifest(folder.manifest_file)).keys() - names:
            (folder.path / name).unlink()
    for name in names:
        if (incoming.path / name).exists():
            move_over(incoming.path / name, folder.path / name)
    move_over(incoming.manifest_file, folder.manifest_file)
    folder.discard_incoming()
