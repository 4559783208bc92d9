"""Runs that skip the rounds whose outcome is certain."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ts_gym.common.arrays import Floats, Ints
from ts_gym.envs import OnlineEnv
from ts_gym.experiments.players.arms import arms_measure
from ts_gym.experiments.players.compiled import CompiledPlayer
from ts_gym.experiments.players.player import MAX_ARMS_WITH_PULLS, Measures, Tick
from ts_gym.numerics.seeds import KeyChain, Role
from ts_gym.rules.agent import Agent


class FastForwardPlayer(CompiledPlayer):
    """For an agent with a `fast_forward` method. Runs keep their law, but not their draws."""

    def __init__(self, env: OnlineEnv, agent: Agent) -> None:
        super().__init__(env, agent)
        self.width = 1

    def _start(self, seeds: Ints) -> tuple[Any, Floats]:
        lanes = seeds.astype(np.uint64)
        means = self.env.build_game(KeyChain(lanes, Role.ENVIRONMENT)).source.values[:, 0].copy()
        return self.agent.fast_forward(self.env.setting, means, lanes), means

    def check_cost(self, seeds: Ints, horizon: int) -> None:
        sample = seeds[:1] if self.env.setting.fixed_instance else seeds[:1000]
        slow = [self._start(seed)[0].slow_rounds(horizon) for seed in sample[:, None]]
        total = np.mean(slow) * len(seeds)
        if total > 2e10 or total > max(1e8, len(seeds) * horizon / 10):
            raise ValueError(
                "the best arms are tied or too close to fast-forward: about "
                f"{total:.0e} rounds would be played one by one, which is quicker without it"
            )

    def batches(self, seeds: Ints, rounds: Ints, tick: Tick) -> Iterator[Measures]:
        return (self._run(seed, rounds, tick) for seed in seeds[:, None])

    def _run(self, seeds: Ints, rounds: Ints, tick: Tick) -> Measures:
        run, means = self._start(seeds)
        gaps = means.max() - means
        regret = []
        t = 0
        arms = []
        for checkpoint in rounds.tolist():
            # The checkpoint's own round is played alone, so that its arm shows in the pulls.
            while t < checkpoint - 1:
                before = t
                t = run.advance(checkpoint - 1)
                tick(t - before)
            earlier_pulls = run.pulls.copy()
            t = run.advance(checkpoint)
            tick(1)
            arms.append((run.pulls - earlier_pulls).argmax())
            regret.append(gaps @ run.pulls)
        averages = np.where(run.pulls > 0, run.wins / np.maximum(run.pulls, 1), -np.inf)
        measures = {
            "regret": regret,
            "reward": run.wins.sum(),
            "simple_regret": gaps[averages.argmax()],
            "best_share": run.pulls[gaps == 0].sum() / t,
        }
        if len(gaps) <= MAX_ARMS_WITH_PULLS:
            measures["pulls"] = run.pulls.astype(np.int64)
        one_row = {key: np.array([value]) for key, value in measures.items()}
        return one_row | arms_measure([arms], len(gaps))
