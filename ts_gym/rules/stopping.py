"""Whether the arm that an agent recommends is settled."""

from typing import Any, NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats, Ints
from ts_gym.common.origin import is_ours
from ts_gym.engine import Call, compiled, larger
from ts_gym.numerics.evidence import beats_all, bounded_threshold, gaussian_threshold
from ts_gym.rules.rule import Rule

ROUNDING = 1e-3  # of the range's width: how far taking out a strong prior may move a mean


class Averages(NamedTuple):
    """(arms, lanes) arrays of all the rewards so far, with no prior in them."""

    pulls: Floats
    means: Floats
    of_coins: bool = False
    """Whether each reward was turned into a win or a loss, so that the means are in [0, 1]."""

    @classmethod
    def of_tosses(cls, wins: Floats, losses: Floats) -> "Averages":
        pulls = wins + losses
        return cls(pulls, wins / np.maximum(pulls, 1), of_coins=True)


def recommended_places(rule: Rule, t: int) -> Ints:
    """Each lane's arm with the highest merit after t updates: of equals the first, and NaN is 0."""
    merits = np.ascontiguousarray(rule.merits(t), float)
    if merits.shape != (shape := rule.turn.available.shape):
        raise ValueError(f"merits must have the shape (arms, lanes), which is {shape}")
    places = np.zeros(merits.shape[1], np.int64)
    Call(_find_first_best, merits, np.full(len(places), -np.inf), places)()
    return places


@compiled
def _find_first_best(merits: Floats, best: Floats, places: Ints) -> None:
    for arm in range(len(merits)):
        for lane in range(len(places)):
            merit = merits[arm, lane] if merits[arm, lane] == merits[arm, lane] else 0.0
            places[lane] += (arm - places[lane]) * (merit > best[lane])
            best[lane] = larger(merit, best[lane])


class Stopping(Rule):
    """Gives an agent `can_stop`, which refuses unless it writes `counts_and_means`."""

    def counts_and_means(self) -> tuple[Any, ...]:
        """Each arm's pulls and average reward, with no prior: two (arms, lanes) arrays."""
        raise self.refusal_to_stop("it keeps no count and mean of each arm's rewards")

    def refusal_to_stop(self, reason: str, way_out: str = "") -> ValueError:
        way_out = way_out or "Give the same rounds to top-two-ts with update_many, and ask that"
        return ValueError(f"{type(self).__name__} cannot tell when to stop: {reason}. {way_out}")

    def can_stop(self: Any, delta: float = 0.05) -> Any:
        """Whether `recommend()` is settled: a bool, or one for each copy. It changes nothing.

        However often it is asked, the chance that it is ever true of an arm that is not a best
        one is at most delta. Each arm's rewards must be independent, with a fixed mean.
        """
        if not 0 < checks.positive("delta", delta) < 1:
            raise ValueError(f"delta is a chance of being wrong, and must be below 1, not {delta}")
        with self._guard:
            settled = _test(self, self.rounds_seen, float(delta))
        return settled if self._copies else bool(settled[0])


def _test(rule: Stopping, t: int, delta: float) -> Flags:
    pulls, means, sigma = _evidence(rule)
    settled = np.ones(pulls.shape[1], bool)
    rivals = rule.n_arms - 1
    if not rivals:
        return settled
    # Only the recommended arm is tested, so a prior that still favours another delays the stop.
    leaders = recommended_places(rule, t)
    threshold = gaussian_threshold(rivals, delta) if sigma else bounded_threshold(t, rivals, delta)
    Call(beats_all, settled, leaders, pulls, means, sigma, threshold)()
    return settled


def _evidence(rule: Stopping) -> tuple[Floats, Floats, float]:
    """Pulls, means and the noise level, which is 0 where the means have been moved to [0, 1]."""
    pulls, means, of_coins = Averages(*rule.counts_and_means())
    _refuse_unknown_learning(rule)
    pulls, means = np.ascontiguousarray(pulls, float), np.ascontiguousarray(means, float)
    if not pulls.shape == means.shape == (shape := rule.turn.available.shape):
        raise ValueError(f"counts_and_means must give two arrays of shape (arms, lanes), {shape}")
    if of_coins:
        return pulls, means, 0.0
    # A range comes first, since `noise=` also serves just to make an agent explore less.
    if (ends := rule.problem.payoff_range) is not None:
        low, high = ends
        shares = np.where(pulls > 0, (means - low) / (high - low or 1.0), 0.0)
        if shares.min() < -ROUNDING or shares.max() > 1 + ROUNDING:
            raise rule.refusal_to_stop(
                f"an arm's mean reward is outside the range {ends}",
                "Build it with a reward_range= that holds every reward",
            )
        return pulls, shares.clip(0, 1), 0.0
    if rule.problem.noise is None:
        raise rule.refusal_to_stop(
            "it knows no range of the rewards, and no noise level",
            "Build it with reward_range=(low, high) or noise=",
        )
    return pulls, means, rule.problem.noise


def _refuse_unknown_learning(rule: Stopping) -> None:
    cls = type(rule)
    if cls.built_in or not is_ours(cls.counts_and_means):
        return
    for name in ("learn", "updated", "counted"):
        if hasattr(cls, name) and not is_ours(getattr(cls, name)):
            raise rule.refusal_to_stop(
                f"its own {name} may forget or weigh rewards",
                "Write counts_and_means(), to give each arm's pulls and plain average",
            )
