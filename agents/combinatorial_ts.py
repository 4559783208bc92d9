"""Wang and Chen, "Thompson Sampling for Combinatorial Semi-Bandits" (2018)."""

from numpy.typing import ArrayLike

from ts_gym.common.arrays import Floats
from ts_gym.engine import compiled, each
from ts_gym.numerics.beta import Beta
from ts_gym.numerics.random import Uniforms
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.feedback import Feedback
from ts_gym.rules.followers import Follower
from ts_gym.rules.leader import Leader
from ts_gym.rules.samplers import BetaBeliefs


class CombinatorialTS(BetaBeliefs, Follower):
    """Sample each coordinate's mean from its Beta posterior, and play the argmax of the samples.

    Each played coordinate's reward, moved to [0, 1], is the chance of a coin that updates it.

    Args:
        prior: (a, b), or a (coordinates, 2) array with one for each coordinate.
        reshape: As in `BetaTS`.
    """

    needs = Feedback.SEMI_BANDIT
    component = "coordinate"

    @compiled
    def sampled_mean(self, odds: float) -> float:
        return self.low + self.width * odds / (1 + odds)

    @compiled
    def updated(self, belief: Beta, played: float, reward: float, u: float) -> Beta:
        won = 1.0 if u * self.width < reward - self.low else 0.0
        return Beta(belief.a + played * won, belief.b + played * (1 - won))

    @compiled
    def score(self, t: int) -> None:
        scores = self.leader.scores
        self.betas.draw_odds(self.beliefs.a, self.beliefs.b, scores)
        each(scores, self.sampled_mean, scores)

    @compiled
    def learn(self, t: int) -> None:
        self.spell_out()
        played, rewards = self.turn.decisions, self.turn.feedback
        each(self.beliefs, self.updated, self.beliefs, played, rewards, self.coins.draw())

    def tune(self, prior: ArrayLike = (1, 1), reshape: float = 1.0) -> None:
        self.require_binary_decisions()
        super().tune(prior, reshape)

    def merits(self, t: int) -> Floats:
        return self.valued(super().merits(t))

    def start(self, keys: KeyChain) -> None:
        decisions = self.problem.decisions
        self.start_beliefs(decisions.n, keys)
        self.coins = Uniforms(keys.take(), decisions.n)
        self.leader = Leader(decisions, self.turn, keys)
        self.spell_out = decisions.rows(self.turn.arms, self.turn.decisions)
