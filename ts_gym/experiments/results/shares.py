"""How many runs played each arm at each checkpoint."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.engine import Call, compiled
from ts_gym.experiments.players.arms import NO_ARM, arm_type

Counts = NDArray[np.int32]
"""(checkpoints, arms)."""


def counts_are_smaller(n_arms: int, runs: int) -> bool:
    """Than each run's arms, which take less room where arms are many and runs are few."""
    return n_arms * np.dtype(np.int32).itemsize <= runs * arm_type(n_arms).itemsize


def counted(arms: NDArray[Any], n_arms: int, counts: Counts | None = None) -> Counts:
    """Add (runs, checkpoints) arms to the counts so far, in place."""
    if counts is None:
        counts = np.zeros((arms.shape[1], n_arms), np.int32)
    Call(_count, np.ascontiguousarray(arms), counts)()
    return counts


@compiled
def _count(arms: NDArray[Any], counts: Counts) -> None:
    if arms.shape[1] != len(counts):
        raise ValueError("the arms are for other checkpoints than the counts")
    for run in range(len(arms)):
        for checkpoint in range(len(counts)):
            arm = arms[run, checkpoint]
            if 0 <= arm < counts.shape[1]:
                counts[checkpoint, np.uint64(arm)] += 1
            elif arm != NO_ARM:
                raise ValueError("an arm is outside the list of arms")
