"""A driver for Thompson sampling from Student's t laws."""

from typing import Any, NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats, Ints
from ts_gym.common.checks import MAX_REWARD
from ts_gym.engine import Call, aligned, compiled, each, larger, smaller
from ts_gym.numerics.chances import of_first_in_turn, of_samples
from ts_gym.numerics.formulas import revise, spread_out
from ts_gym.numerics.lanes import largest
from ts_gym.numerics.random import Normals
from ts_gym.numerics.seeds import KeyChain
from ts_gym.numerics.students import Student, student
from ts_gym.rules.agent import HasChances, atomic
from ts_gym.rules.samplers import NormalSampler, Thompson


class Seen(NamedTuple):
    """What a run has seen of all its arms together."""

    lowest_reward: float
    highest_reward: float
    best_mean: float


class StudentSampler(Thompson, NormalSampler, HasChances):
    """Write `first_belief`, with `pulls` and a `mean`, and `updated`, `is_untried` and `law`."""

    @compiled
    def law(self, arm: Any, seen: Seen) -> Student:
        """The posterior of an arm that has been tried."""
        raise NotImplementedError

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.more_noise = Normals(keys.take(), self.n_arms)
        nothing = (MAX_REWARD, -MAX_REWARD, -MAX_REWARD)
        self.seen: Any = Seen._make(aligned(np.full(len(keys), end)) for end in nothing)

    def settle_arms(self, places: Ints, t: int) -> None:
        self.seen.best_mean[...] = self.merits(t).max(0, initial=-MAX_REWARD)

    def check_state(self) -> None:
        for name, values in self.seen._asdict().items():
            checks.inside(f"seen.{name}", values)

    @compiled
    def _sample_lead(self, arm: Any, seen: Seen, z: float, other_z: float) -> float:
        """Measured from the best mean, so that a large offset takes no digits from the draw."""
        if self.is_untried(arm):
            return -np.inf
        law = self.law(arm, seen)
        return law.centre - seen.best_mean + law.scale * student(law.freedom, z, other_z)

    @compiled
    def score(self, t: int) -> None:
        z = self.noise.draw()
        each(self.scores, self._sample_lead, self.beliefs, self.seen, z, self.more_noise.draw())
        self._finish_scores(self.noise.drawn[0] - 1)

    @compiled
    def skip_draws(self) -> None:
        self.noise.skip()
        self.more_noise.skip()

    @compiled
    def learn(self, t: int) -> None:
        seen = self.seen
        revise(self.beliefs, self.turn.arms, self.updated, self.turn.rewards)
        each(self.scores, _mean_if_pulled, self.beliefs)
        largest(seen.best_mean, self.scores)
        each(seen, _widened, seen, self.turn.rewards)

    @compiled
    def _law_or_flat(self, arm: Any, seen: Seen) -> Student:
        return Student(1.0, arm.mean, np.inf) if self.is_untried(arm) else self.law(arm, seen)

    @compiled
    def _write_laws(self, laws: Any) -> None:
        each(laws, self._law_or_flat, self.beliefs, self.seen)

    def _laws(self) -> Any:
        laws = spread_out(Student(0.0, 0.0, 0.0), *self.scores.shape)
        Call(self._write_laws, laws)()
        return laws

    @atomic
    def posterior(self) -> Any:
        """An arm that still awaits its first pulls has infinite spread."""
        from scipy.stats import t

        return t(*map(self.per_copy, self._laws()))

    def next_chances(self, available: Flags) -> Floats:
        from scipy.stats import t

        laws = self._laws()
        untried = available & np.isinf(laws.scale)
        chances = of_first_in_turn(untried, self.noise.drawn[0])
        sampled = ~untried.any(0)
        offered = available[:, sampled]
        freedom, centre, scale = (part[:, sampled] for part in laws)
        leads = centre - centre.max(0, where=offered, initial=-np.inf)
        scale = np.maximum(scale, -1e-8 * leads)  # or a narrow law falls between two floats
        unit = scale.max(0, where=offered, initial=0)
        chances[:, sampled] = of_samples(t, offered, freedom, leads / unit, scale / unit)
        return chances


@compiled
def _mean_if_pulled(arm: Any) -> float:
    return arm.mean if arm.pulls > 0 else -np.inf


@compiled
def _widened(seen: Seen, reward: float) -> Seen:
    lowest = smaller(seen.lowest_reward, reward)
    highest = larger(seen.highest_reward, reward)
    return Seen(lowest, highest, seen.best_mean)
