"""Linear-experts problems that have names of their own. Each takes `LinearExpertsEnv`'s options."""

from collections.abc import Hashable
from typing import Any

from ts_gym.adversaries import make_adversary
from ts_gym.adversaries.mixture import covering, members_of
from ts_gym.decisions import Paths, TopK
from ts_gym.envs.linear_experts import LinearExpertsEnv, as_laws


def shortest_path(
    rows: int | None = None,
    columns: int | None = None,
    edges: Any = None,
    source: Hashable = None,
    target: Hashable = None,
    directed: bool | None = None,
    **options: Any,
) -> LinearExpertsEnv:
    """Cross a grid, 4 x 4 by default, or your own graph. A reward is minus a delay.

    Delays are in [0, 1], unless `laws=` gives the law of each edge's delay. With
    `directed=False`, each edge is a two-way street.
    """
    gridded, ends = (rows, columns) != (None, None), (source, target) != (None, None)
    if options.get("decisions") is not None:
        if gridded or ends or edges is not None or directed is not None:
            raise ValueError("give decisions= alone, without a graph's own options")
    elif edges is not None:
        if gridded:
            raise ValueError("give either rows= and columns=, or edges=")
        options["decisions"] = Paths(edges, source, target, directed=directed)
    else:
        directed = True if directed is None else directed
        grid = Paths.grid(4 if rows is None else rows, columns, directed=directed)
        if ends:
            source = grid.source if source is None else source
            target = grid.target if target is None else target
            grid = Paths(grid.edges, source, target, directed=directed)
        options["decisions"] = grid
    if options.get("laws") is not None:
        options["laws"] = as_laws(options["laws"]).negated()
    elif options.get("rewards") is None:
        options.setdefault("reward_range", _range_of_delays(options.get("adversary")))
    return LinearExpertsEnv(**options)


def _range_of_delays(adversary: Any) -> tuple[float, float] | None:
    """(-1, 0) for an adversary that declares no range, widened for any beside it that do."""
    members = members_of(make_adversary("iid" if adversary is None else adversary))
    ranges = [member.reward_range for member in members]
    return None if all(ranges) else covering(ends or (-1, 0) for ends in ranges)


def top_k(n_experts: int | None = None, k: int | None = None, **options: Any) -> LinearExpertsEnv:
    """Choose k of n experts, 3 of 10 by default, and earn the sum of their rewards."""
    decisions = options.pop("decisions", None)
    if decisions is not None and k is not None:
        raise ValueError("give either decisions= or k=")
    if decisions is None:
        if options.get("laws") is not None:
            options["laws"] = as_laws(options["laws"])
        experts = LinearExpertsEnv(n_experts, **options)
        decisions = TopK(experts.problem.decisions.n, 3 if k is None else k)
        options.update(adversary=experts.adversary, rewards=None, means=None)
    return LinearExpertsEnv(n_experts, decisions=decisions, **options)


def adversarial_bandit(n_arms: int | None = None, **options: Any) -> LinearExpertsEnv:
    """Experts under bandit feedback: an adversary or a table sets every arm's reward."""
    if n_arms is not None and "n_experts" in options:
        raise ValueError("give either n_arms= or n_experts=")
    return LinearExpertsEnv(**{"n_experts": n_arms, "feedback": "bandit", **options})


for _preset in (shortest_path, top_k, adversarial_bandit):
    # `gym.make` looks here to learn that it can offer "rgb_array_list" and "human".
    _preset.metadata = LinearExpertsEnv.metadata  # type: ignore[union-attr]
