"""Our own variant of Gopalan's TSG, after de Rooij, van Erven, Grunwald and Koolen's AdaHedge."""

from ts_gym.common.arrays import Floats
from ts_gym.engine import compiled
from ts_gym.protocol.setting import Bound, Setting
from ts_gym.rules.self_tuning import SelfTuningLeader
from ts_gym.theory import bounds


class AdaTSG(SelfTuningLeader):
    """TSG that tunes its own noise, on any decision set. It needs no range and no horizon.

    With M the set's argmax, G = E max <d, z> and a gap that starts at 0, each round is

        x = S + sigma z,  with sigma = gap / G,
        play d = M(x), and see the rewards s,
        gap += <M(x + s) - d, x + s>.

    So it follows the leader until that costs something, at one more oracle call a round. It is in
    no paper: docs/theory.md proves its bound, and says what a late outcome does.

    >>> import ts_gym
    >>> agent = AdaTSG(ts_gym.Problem(2), seed=0)
    >>> first = agent.act()
    >>> agent.update(first, 0.0, [first, 1 - first])  # the other expert earned 1
    >>> agent.probabilities()[[first, 1 - first]].round(3)
    array([0.345, 0.655])
    """

    @compiled
    def sigma(self, gap: float) -> float:
        return gap / self.G if self.G > 0 else 0.0

    def tune(self) -> None:
        self.G = float(self.problem.decisions.geometry.width)

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        """It allows adaptive adversaries, but needs an exact oracle."""
        problem = self.problem
        if problem.reward_range is None or problem.decisions.clips_scores:
            return None
        if not setting.plain_hindsight:
            return None
        c = problem.constants()
        return Bound("ours", bounds.ada_tsg_bound(horizon=rounds, G=c.G, v=c.v, W=c.W))
