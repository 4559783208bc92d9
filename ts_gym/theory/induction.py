"""The worst rewards for two experts, in multiples of 1 / steps, by backward induction."""

from itertools import product

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.rules.rule import Law


def on_the_gap(law: Law, horizon: int, steps: int) -> Floats:
    """For a law of the gap g between the totals: regret = max(g_T, 0) - sum of p_t dg_t."""
    checks.within_limit("(horizon x steps)^2", (horizon * steps) ** 2, 10**9)
    moves = sorted(range(-steps, steps + 1), key=abs, reverse=True)
    value = np.maximum(np.arange(-horizon * steps, horizon * steps + 1), 0) / steps
    plan = []
    for t in reversed(range(horizon)):
        gaps = np.arange(-t * steps, t * steps + 1) / steps
        chance = law(t, np.stack([gaps, np.zeros_like(gaps)]))[0]
        best = np.full(len(gaps), -np.inf)
        choice = np.zeros(len(gaps), np.min_scalar_type(-steps - 1))
        for move in moves:
            option = value[steps + move :][: len(gaps)] - chance * move / steps
            choice[option > best] = move
            best = np.maximum(best, option)
        value = best
        plan.append(choice)
    table = np.zeros((horizon, 2))
    gap = 0
    for t, choice in enumerate(reversed(plan)):
        move = int(choice[gap + t * steps])
        table[t, int(move < 0)] = abs(move) / steps
        gap = gap + move
    return table


def on_totals(law: Law, horizon: int, steps: int) -> Floats:
    """For a law of both totals, such as a network's. Then rounds in which both gain matter too."""
    checks.within_limit("horizon^3 x steps^4", horizon**3 * steps**4, 10**9)
    moves = np.array(list(product(range(steps + 1), repeat=2)))
    value = np.indices((horizon * steps + 1,) * 2).max(0) / steps
    plan = []
    for t in reversed(range(horizon)):
        side = t * steps + 1
        totals = np.indices((side, side)).reshape(2, -1) / steps
        chances = law(t, totals).reshape(2, side, side)
        best = np.full((side, side), -np.inf)
        choice = np.zeros((side, side), np.min_scalar_type(len(moves)))
        for number, (first, second) in enumerate(moves):
            earned = (first * chances[0] + second * chances[1]) / steps
            option = value[first : first + side, second : second + side] - earned
            choice[option > best] = number
            best = np.maximum(best, option)
        value = best
        plan.append(choice)
    table = np.zeros((horizon, 2))
    reached = np.zeros(2, np.int64)
    for t, choice in enumerate(reversed(plan)):
        move = moves[choice[tuple(reached)]]
        table[t] = move / steps
        reached = reached + move
    return table
