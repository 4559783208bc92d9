"""Thompson sampling with Beta posteriors."""

import math
from typing import Any

from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.engine import compiled, each, larger
from ts_gym.numerics.beta import Beta
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.priors import prior_in_cells
from ts_gym.rules.samplers import BetaSampler


class BetaTS(BetaSampler):
    """Agrawal and Goyal (2012), Algorithm 2: pull the largest theta ~ Beta(a + wins, b + losses).

    A reward, moved to [0, 1], is the chance of a coin that decides between a win and a loss.

    Args:
        prior: (a, b), or an (arms, 2) array with one for each arm.
        reshape: Chapelle and Li's (2011): both shapes are divided by it for each sample. Below 1
            explores less.

    >>> import ts_gym
    >>> agent = BetaTS(ts_gym.Problem(2, "bandit", reward_range=(0, 1)), prior=(1, 2), seed=0)
    >>> agent.update(0, 1.0)
    >>> agent.posterior().mean().round(2)
    array([0.5 , 0.33])
    """

    @compiled
    def updated(self, arm: Beta, reward: float, u: float) -> Beta:
        won = u * self.width < reward - self.low
        return Beta(arm.a + won, arm.b + (not won))


class DiscountedTS(BetaTS):
    """Raj and Kalyani (2017): Beta TS in which every arm's wins and losses shrink each round.

    Args:
        gamma: What is kept each round. By default 1 - 1 / (4 sqrt(T)), Garivier and Moulines's
            choice for discounted UCB.
        prior: (a, b), or one for each arm. It does not shrink.
        reshape: As in `BetaTS`.
    """

    scratch = ["prior_a", "prior_b"]

    @compiled
    def discounted(self, arm: Beta, prior_a: float, prior_b: float) -> Beta:
        wins = larger(arm.a - prior_a, 0.0)
        losses = larger(arm.b - prior_b, 0.0)
        return Beta(prior_a + self.gamma * wins, prior_b + self.gamma * losses)

    @compiled
    def learn(self, t: int) -> None:
        each(self.beliefs, self.discounted, self.beliefs, self.prior_a, self.prior_b)
        self.update_pulled_arm(t)

    def tune(  # type: ignore[override]
        self, prior: ArrayLike = (1, 1), gamma: float | None = None, reshape: float = 1.0
    ) -> None:
        super().tune(prior, reshape)
        if gamma is None:
            gamma = 1 - 0.25 / math.sqrt(self.require_horizon("gamma="))
        self.gamma = checks.share("gamma", gamma)

    def counts_and_means(self) -> tuple[Any, ...]:
        if self.gamma < 1:
            raise self.refusal_to_stop("it forgets old rewards")
        return super().counts_and_means()

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.prior_a, self.prior_b = prior_in_cells(self.prior, len(keys))
