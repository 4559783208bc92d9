"""An adversary written as a plain Python function."""

import copy
import inspect
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.adversaries.base import Adversary, Stage
from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import fixed
from ts_gym.engine import Callback, Link
from ts_gym.numerics.seeds import KeyChain

Rule = Callable[[int, Floats, np.random.Generator], ArrayLike]


@fixed("rule")
class PythonAdversary(Adversary):
    """Calls `rule(t, past, rng)` for the n rewards of round t, counted from 0.

    `past` is a read-only (t, n) array of the learner's decisions so far. An object is copied
    afresh for each episode. A rule may have the attributes `reward_range`, by default (0, 1) or,
    on a graph with a cycle, (-1, 0); and `oblivious`.
    """

    is_compiled = False
    scratch = ["history"]

    def __init__(self, rule: Rule) -> None:
        try:
            inspect.signature(rule).bind(0, None, None)
        except TypeError:
            raise TypeError(
                f"an adversary must be a name or a function of (t, past, rng), not {rule!r:.80}"
            ) from None
        self.rule = rule
        self.oblivious = getattr(rule, "oblivious", False)
        if (declared := getattr(rule, "reward_range", None)) is not None:
            self.reward_range = checks.interval("the adversary's reward_range", declared)

    def start(self, stage: Stage, keys: KeyChain) -> None:
        self.refuse_gains = stage.decisions.refuse_gains
        self.players = [(copy.deepcopy(self.rule), np.random.default_rng(k)) for k in keys.take()]
        self.history = np.empty((len(keys), 16, stage.decisions.n))

    def link(self) -> Link:
        return Callback(self.play)

    def play(self, t: int) -> None:
        if t > self.history.shape[1]:
            self.history = np.concatenate([self.history, np.empty_like(self.history)], axis=1)
        self.history[:, t - 1] = self.last.T
        for lane, (rule, rng) in enumerate(self.players):
            past = self.history[lane, :t]
            past.flags.writeable = False
            rewards = checks.numbers("the adversary's rewards", rule(t, past, rng))
            if rewards.shape != past.shape[1:]:
                raise ValueError(
                    f"the adversary returned shape {rewards.shape} in round {t}, "
                    f"not {past.shape[1:]}"
                )
            self.refuse_gains(f"in round {t} the adversary", rewards.max())
            hint = f" in round {t}: declare a wider reward_range"
            checks.inside("the adversary's rewards", rewards, self.low, self.high, hint)
            self.rewards[:, lane] = rewards

    def __repr__(self) -> str:
        return getattr(self.rule, "__name__", type(self.rule).__name__)
