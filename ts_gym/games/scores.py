"""What regret is counted against."""

import numpy as np

from ts_gym.common.arrays import Flags, Floats, Ints
from ts_gym.decisions import DecisionSet, FiniteSet
from ts_gym.engine import Kernel, aligned, compiled, larger
from ts_gym.games.payoffs import LinearPayoff
from ts_gym.numerics.lanes import add, copy, dot, fill, largest
from ts_gym.numerics.masks import largest_available


class Score(Kernel):
    regret: Floats

    @compiled
    def tally(self) -> None:
        """Take in the round just played."""
        raise NotImplementedError

    @compiled
    def notice_new_values(self) -> None:
        """The source has set the coming round's values."""

    @compiled
    def settle(self, earned: Floats) -> None:
        """Bring `regret` up to date, given each lane's total reward."""

    def best_pulls(self, pulls: Ints) -> Ints:
        """How many of each lane's pulls went to a best arm."""
        raise NotImplementedError

    def means_by_arm(self) -> Floats:
        """(arms, lanes), where regret is by gaps in means. A single lane may serve for all."""
        raise NotImplementedError


class Gaps(Score):
    """Each round's best mean, less that of the pulled arm, so that luck adds no noise."""

    def __init__(self, means: Floats, pulled: Floats) -> None:
        self.means = means
        self.pulled = pulled
        self.best = np.zeros_like(pulled)
        self.regret = np.zeros_like(pulled)
        self.hits = np.zeros(len(pulled), np.int64)

    @compiled
    def tally(self) -> None:
        for lane in range(len(self.regret)):
            gap = self.best[lane] - self.pulled[lane]
            self.regret[lane] += gap
            self.hits[lane] += gap == 0

    @compiled
    def notice_new_values(self) -> None:
        largest(self.best, self.means)

    def best_pulls(self, pulls: Ints) -> Ints:
        return self.hits

    def means_by_arm(self) -> Floats:
        return self.means


class AvailableGaps(Gaps):
    """Against the best mean among the arms on offer."""

    scratch = ["available"]

    def __init__(self, means: Floats, pulled: Floats, available: Flags) -> None:
        super().__init__(means, pulled)
        self.available = available

    @compiled
    def notice_new_values(self) -> None:
        largest_available(self.best, self.means, self.available)


class DecisionGaps(Score):
    """The best decision's mean reward less that of the one played, plus the cost of switches."""

    scratch = ["payoff", "gaps", "_decisions"]

    def __init__(self, means: Floats, payoff: LinearPayoff, decisions: DecisionSet) -> None:
        self.means = means
        self.payoff = payoff
        self._decisions = decisions
        self.leader = decisions.argmax(means)
        self.gaps = np.zeros_like(payoff.rewards)
        self.total = np.zeros_like(payoff.rewards)
        self.regret = np.zeros_like(self.total)

    @compiled
    def tally(self) -> None:
        fill(self.gaps, 0.0)
        for i in range(len(self.means)):
            for lane in range(len(self.gaps)):
                self.gaps[lane] += self.means[i] * (self.leader[i] - self.payoff.last[i, lane])
        add(self.total, self.gaps, 1.0)

    @compiled
    def settle(self, earned: Floats) -> None:
        copy(self.regret, self.total)
        add(self.regret, self.payoff.switches, self.payoff.cost)

    def best_pulls(self, pulls: Ints) -> Ints:
        return _pulls_of_best(pulls, self.means_by_arm())

    def means_by_arm(self) -> Floats:
        return _by_arm(self._decisions, self.means[:, None].copy())


class Hindsight(Score):
    """The most that could have been earned, less what was. Lanes may share one lane of `values`."""

    scratch = ["values", "best"]

    def __init__(self, values: Floats, lanes: int) -> None:
        self.values = values
        self.best = np.zeros(values.shape[1])
        self.regret = np.zeros(lanes)

    @compiled
    def find_best(self) -> None:
        raise NotImplementedError

    def totals_by_arm(self) -> Floats:
        raise NotImplementedError

    @compiled
    def settle(self, earned: Floats) -> None:
        self.find_best()
        for lane in range(len(self.regret)):
            self.regret[lane] = self.best[lane if len(self.best) > 1 else 0] - earned[lane]

    def best_pulls(self, pulls: Ints) -> Ints:
        return _pulls_of_best(pulls, self.totals_by_arm())


class BestExperts(Hindsight):
    """`totals[j, k]` is the most that can be earned with at most j switches, ending on expert k."""

    def __init__(self, values: Floats, lanes: int, max_switches: int) -> None:
        super().__init__(values, lanes)
        self.totals = aligned(np.zeros((max_switches + 1, *values.shape)))

    @compiled
    def tally(self) -> None:
        for j in range(len(self.totals) - 1, 0, -1):
            largest(self.best, self.totals[j - 1])
            for k in range(self.values.shape[0]):
                for lane in range(self.values.shape[1]):
                    self.totals[j, k, lane] = larger(self.totals[j, k, lane], self.best[lane])
        for j in range(len(self.totals)):
            add(self.totals[j], self.values, 1.0)

    @compiled
    def find_best(self) -> None:
        largest(self.best, self.totals[-1])

    def totals_by_arm(self) -> Floats:
        return self.totals[0]


class BestDecision(Hindsight):
    scratch = ["leader", "_decisions"]

    def __init__(self, values: Floats, lanes: int, decisions: DecisionSet) -> None:
        super().__init__(values, lanes)
        self._decisions = decisions
        self.totals = np.zeros_like(values)
        self.leader = np.zeros_like(values)
        self.solve = decisions.oracle(self.totals, self.leader)

    @compiled
    def tally(self) -> None:
        add(self.totals, self.values, 1.0)

    @compiled
    def find_best(self) -> None:
        self.solve()
        dot(self.best, self.leader, self.totals)

    def totals_by_arm(self) -> Floats:
        return _by_arm(self._decisions, self.totals)


def _by_arm(decisions: DecisionSet, by_coordinate: Floats) -> Floats:
    assert isinstance(decisions, FiniteSet)
    return decisions.values_of(by_coordinate)


def _pulls_of_best(pulls: Ints, values: Floats) -> Ints:
    return np.asarray((pulls * (values == values.max(0))).sum(0))
