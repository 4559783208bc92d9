"""What every decision set offers: an oracle, and the constants of its shape."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.fixed import Sealable, fixed
from ts_gym.common.labelling import labels_of
from ts_gym.engine import Call, Kernel, Link, compiled, nothing

NO_GAINS = "on a graph with a cycle no reward may be positive, and delays are negative rewards"


class Geometry(NamedTuple):
    """A decision set's constants, for defaults and bounds. Each is exact or on the safe side."""

    diameter: float
    """D, the largest L1 distance between two decisions."""
    width: float
    """G = E max_d <d, z> for standard normal z."""
    sums: tuple[float, float]
    """The least and the greatest sum of a decision's coordinates."""
    norm: float
    """The largest L1 norm of a decision."""
    stride: float
    """The largest |e|_1^2 / |e|_2^2 over the edges e of the set's convex hull."""
    low: float | Floats = 0.0
    """The least that a coordinate of a decision can be: one number, or one for each."""
    high: float | Floats = 1.0
    """The most that it can be."""

    @property
    def constant_sum(self) -> bool:
        """Whether adding a number to every reward changes no ranking of decisions."""
        return self.sums[1] - self.sums[0] <= 1e-12 * self.norm

    @classmethod
    def of_subsets(
        cls, sizes: tuple[int, int], diameter: float, log_count: float, stride: float
    ) -> "Geometry":
        """For 0/1 decisions. They fit in a ball of radius sqrt(D / 2), which bounds G."""
        return cls(diameter, math.sqrt(diameter * log_count), sizes, sizes[1], stride)


@fixed("n", "size", "binary", "clips_scores", "is_compiled", "encodes_decisions")
class DecisionSet(Sealable, Kernel):
    """What a learner may play: a set of vectors d in R^n, each of which earns <d, rewards>.

    Learners know it only through `argmax`, so it may be far too large to list. To add one, set `n`
    and write a compiled `solve`.
    """

    n: int
    """The number of coordinates."""
    size = 0
    """The number of decisions, in a set that lists them."""
    binary = False
    """Whether every coordinate of every decision is 0 or 1."""
    clips_scores = False
    """Whether the oracle counts a score above 0 as 0, and so is no argmax for such scores."""
    is_compiled = True
    """False where the oracle is a Python function."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.argmax is not DecisionSet.argmax:
            raise TypeError(
                "compiled code would skip an argmax of your own: "
                "write solve instead, or pass your function to Oracle"
            )

    def argmax(self, scores: ArrayLike) -> Floats:
        """The decision d that maximises <d, scores>. Equal scores give the same one every time.

        Where `clips_scores` is true, as on a graph with a cycle, a score above 0 counts as 0.
        """
        column = self._vector("scores", scores)[:, None].copy()
        decision = np.zeros((self.n, 1))
        self.oracle(column, decision)()
        return decision[:, 0]

    def describe(self, decision: ArrayLike) -> Any:
        """A decision in the set's own terms."""
        return self._vector("decision", decision).tolist()

    def refuse_gains(self, name: str, highest: float, advice: str = "") -> None:
        """Raise if rewards can be positive, where the oracle would then miss the best decision."""
        if self.clips_scores and highest > 0:
            raise ValueError(f"{name} can give a reward of {highest:g}, but {NO_GAINS}{advice}")

    def places_of(self, names: list[str]) -> list[int] | None:
        """Where each coordinate is among n named columns, or None to take them as they come."""
        return None

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        """Write the best decision for these scores into `decision`, which arrives as zeros."""
        raise NotImplementedError

    def allocate(self) -> None:
        """Make the scratch arrays that `solve` needs. Each user of the set gets its own."""

    def oracle(self, scores: Floats, decisions: Floats, wanted: Ints | None = None) -> Link:
        """A call that solves (n, lanes) `scores` into `decisions`, in the wanted lanes."""
        worker = self.unsealed_copy()
        worker.allocate()
        wanted = np.ones(scores.shape[1], np.int64) if wanted is None else wanted
        return Call(worker._solve_lanes, scores, decisions, wanted)

    @compiled
    def _solve_lanes(self, scores: Floats, decisions: Floats, wanted: Ints) -> None:
        for lane in range(scores.shape[1]):
            if wanted[lane]:
                for i in range(scores.shape[0]):
                    decisions[i, lane] = 0.0
                self.solve(scores[:, lane], decisions[:, lane])

    def rows(self, arms: Ints, decisions: Floats) -> Link:
        """A call that writes numbered decisions as vectors, in a set that numbers them."""
        return Call(nothing)

    @property
    def encodes_decisions(self) -> bool:
        """Whether `encode` exists. If not, an agent's action is its own scores in float32."""
        return self.binary

    def encode(self, decisions: Floats) -> Floats:
        """Scores in [-1, 1] whose only argmax, even in float32, is each column of `decisions`."""
        return 2 * decisions - 1

    @cached_property
    def geometry(self) -> Geometry:
        """The set's constants, from one call of `measure`."""
        return self.measure()

    def measure(self) -> Geometry:
        """Work out the set's constants. A subclass that knows better ones overrides this.

        These are upper bounds from the bounding box, at the price of 2n + 2 oracle calls.
        """
        low = np.empty(self.n)
        high = np.empty(self.n)
        axis = np.zeros(self.n)
        for i in range(self.n):
            axis[i] = 1
            low[i], high[i] = self.argmax(-axis)[i], self.argmax(axis)[i]
            axis[i] = 0
        sums = float(self.argmax(axis - 1).sum()), float(self.argmax(axis + 1).sum())
        norm = sums[1] if low.min() >= 0 else float(np.maximum(-low, high).sum())
        box = float((high - low).sum())
        width = box / math.sqrt(2 * math.pi)
        return Geometry(min(box, 2 * norm), width, sums, norm, self.n, low, high)

    def arguments(self) -> dict[str, Any]:
        """The keyword arguments that build this set again."""
        return {"n": self.n}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n})"

    def _vector(self, name: str, value: ArrayLike) -> Floats:
        vector = checks.array(name, value, 1)
        if len(vector) != self.n:
            raise ValueError(
                f"{name} has length {len(vector)}, but {self} has {self.n} coordinates"
            )
        names = labels_of(value)
        places = None if names is None else self.places_of(names)
        return vector if places is None else vector[places]

    def _support(self, decision: ArrayLike) -> list[int]:
        return np.flatnonzero(self._vector("decision", decision)).tolist()
