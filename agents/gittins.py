"""The finite-horizon Gittins index, which is nearly the best play for a known Beta prior."""

from ts_gym.engine import compiled
from ts_gym.numerics.beta import Beta
from ts_gym.rules.horizon_policy import HorizonPolicy, Tally


class Gittins(HorizonPolicy):
    """Pull the arm with the largest index, for a horizon of up to 2,000 rounds.

    With n rounds left, an arm's index is the largest ratio of expected reward to expected pulls,
    over the rules that pull it at least once and at most n times. It is the posterior's mean, plus
    a bonus for what can still be learned.

    A reward, moved to [0, 1], is the chance of a coin that decides between a win and a loss.

    Args:
        prior: The Beta's (a, b), or an (arms, 2) array with one for each arm.

    >>> import ts_gym
    >>> agent = Gittins(ts_gym.Problem(2, "bandit", 3, (0, 1)), seed=0)
    >>> agent.update(0, 0.0)
    >>> agent.indices().round(3)
    array([0.375, 0.556])
    """

    @compiled
    def index(self, arm: Tally, prior: Beta, row: int, left: int) -> float:
        mean = (prior.a + arm.wins) / (prior.a + prior.b + arm.wins + arm.losses)
        return mean + self.table.bonus(row, arm.wins, arm.losses, left)

    @compiled
    def counted(self, arm: Tally, reward: float, u: float) -> Tally:
        won = u * self.width < reward - self.low
        return Tally(arm.wins + won, arm.losses + (not won))
