"""What a study's folder has, what it lacks, and what is to be replaced."""

import json
from typing import Any

import numpy as np

from ts_gym.common.arrays import Ints
from ts_gym.common.files import move_over, replacing
from ts_gym.experiments.checkpoints import MOST_CHOSEN, most_checkpoints
from ts_gym.experiments.results.manifest import Manifest, new_manifest
from ts_gym.experiments.results.parts import relabel, stored_runs
from ts_gym.experiments.results.storage import Folder
from ts_gym.numerics.seeds import run_seeds
from ts_gym.studies.cells import Cell
from ts_gym.studies.spec import Study


class Ledger:
    """While results are being replaced, new runs wait in `incoming` and the folder is untouched."""

    def __init__(self, spec: Study, cells: list[Cell], folder: Folder, replace: bool) -> None:
        self.spec = spec
        self.cells = cells
        self.folder = folder
        self.seeds = run_seeds(spec.seed, spec.runs)
        self.stored = stored_runs(folder.all_parts())
        self.protocols_file = folder.incoming.path / "protocols.json"
        old = folder.check("study") or {"cells": [], "earlier_cells": [], "checkpoints": {}}
        known = {c["id"]: c for c in old["cells"] + old["earlier_cells"] if c["id"] in self.stored}
        self._recall_protocols(known)

        # In one folder a pair of labels always means one thing, also to whoever reads the Parquet.
        ids = {cell.entry["id"] for cell in cells}
        others = [entry for identity, entry in known.items() if identity not in ids]
        listed = {_labels(cell.entry) for cell in cells}
        self.changed = {_labels(entry) for entry in others} & listed
        self.earlier = [entry for entry in others if _labels(entry) not in listed]
        if not replace:
            self._refuse_changes()
        self.checkpoints = self._merge_checkpoints(old["checkpoints"])
        if self.is_replacing:
            folder.incoming.create()
        else:
            self._take_over()

    def _recall_protocols(self, known: dict[str, dict[str, Any]]) -> None:
        protocols = {identity: entry["protocol"] for identity, entry in known.items()}
        if self.protocols_file.exists():
            protocols |= json.loads(self.protocols_file.read_bytes())
        for cell in self.cells:
            if cell.entry["id"] in protocols:
                cell.entry["protocol"] = protocols[cell.entry["id"]]

    def _refuse_changes(self) -> None:
        if self.changed:
            problem, agent = min(self.changed)
            raise ValueError(
                f"{self.folder.path} holds results for {agent} on {problem} from a different seed, "
                "settings, data, checkpoints, code or version of ts-gym: use another folder, or "
                "discard the changed results with replace=True"
            )

    def _merge_checkpoints(self, old: dict[str, list[int]]) -> dict[str, list[int]]:
        """By horizon. An earlier cell that was played at other rounds keeps a note of them."""
        merged = old | {str(cell.rounds[-1]): cell.rounds.tolist() for cell in self.cells}
        for entry in self.earlier:
            horizon = str(entry["horizon"])
            if old.get(horizon) != merged.get(horizon):
                entry.setdefault("checkpoints", old.get(horizon))
        return merged

    @property
    def is_replacing(self) -> bool:
        return bool(self.changed)

    @property
    def destination(self) -> Folder:
        return self.folder.incoming if self.is_replacing else self.folder

    def missing(self, cell: Cell) -> Ints:
        return np.setdiff1d(np.arange(self.spec.runs), self.stored.get(cell.entry["id"], []))

    def manifest(self) -> Manifest:
        settings = {
            "title": self.spec.title,
            "seed": self.spec.seed,
            "first_run_seed": int(self.seeds[0]),
        }
        all_are_wanted = self.spec.checkpoints is not None
        most = MOST_CHOSEN + 1 if all_are_wanted else most_checkpoints(self.spec.runs)
        return new_manifest(
            "study",
            runs=self.spec.runs,
            settings=settings,
            checkpoints=self.checkpoints,
            most_checkpoints=most,
            cells=[cell.entry for cell in self.cells],
            earlier_cells=self.earlier,
        )

    def record(self) -> None:
        """Note a change in the cells' entries."""
        if not self.is_replacing:
            self.folder.write_manifest(self.manifest())
            return
        # Only training tells a protocol, and a cell whose runs are all there is not trained again.
        protocols = {cell.entry["id"]: cell.entry["protocol"] for cell in self.cells}
        with replacing(self.protocols_file) as file:
            file.write(json.dumps(protocols).encode())

    def finish(self) -> None:
        """Let the new results replace the old, unless one of those would have no successor."""
        failed = {_labels(cell.entry) for cell in self.cells if "failed" in cell.entry}
        if self.is_replacing and not failed & self.changed:
            self._take_over()
            self.changed = set()
        elif failed:
            self.record()

    def _take_over(self) -> None:
        """Stopped at any step, this mixes nothing, and running the study again completes it."""
        entries = [*(cell.entry for cell in self.cells), *self.earlier]
        labels = {entry["id"]: _labels(entry) for entry in entries}
        for part in self.folder.all_parts():
            relabel(part, labels)
        self.folder.write_manifest(self.manifest())
        for part in self.folder.incoming.parts():
            move_over(part, self.folder.parts_folder / part.name)
        self.folder.discard_incoming()


def _labels(entry: dict[str, str]) -> tuple[str, str]:
    return entry["problem"], entry["agent"]
