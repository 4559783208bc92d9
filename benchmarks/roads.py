"""Graphs with cycles: speed against a loop on networkx, and how good the default noise is."""

from functools import partial
from itertools import pairwise

import gymnasium as gym
import networkx as nx
import numpy as np
from scipy import stats

import ts_gym
from ts_gym.adversaries import ADVERSARIES
from ts_gym.decisions import Paths

from timing import compare_seconds, heading, row, run_sections, seconds

TARGET_RATIO = 20
FACTORS = 2.0 ** np.arange(-4, 5)


def two_way_grid(side):
    graph = nx.grid_2d_graph(side, side)
    return graph, Paths(graph, (0, 0), (side - 1, side - 1))


def noisy_delays(roads, rounds, seed=0):
    """Each street has a usual delay from 1 to 10, which varies by about 30% from day to day."""
    rng = np.random.default_rng(seed)
    usual = rng.uniform(1, 10, roads.n)
    return stats.lognorm(0.3, scale=usual).rvs((rounds, roads.n), random_state=rng)


def networkx_tsg(graph, roads, delays, epsilon):
    """One run of TSG, as a user of networkx would write it. Returns the total delay."""
    rng = np.random.default_rng(0)
    numbers = {ends: i for i, edge in enumerate(roads.edges) for ends in (edge, edge[::-1])}
    attributes = [graph.edges[edge] for edge in roads.edges]
    totals, spent = np.zeros(roads.n), 0.0
    for t, today in enumerate(delays):
        sigma = np.sqrt((1 + (1 / t**2 if t else 0)) / epsilon)
        costs = np.maximum(totals - sigma * rng.standard_normal(roads.n), 0)
        for street, cost in zip(attributes, costs.tolist(), strict=True):
            street["weight"] = cost
        route = nx.dijkstra_path(graph, roads.source, roads.target)
        spent += today[[numbers[step] for step in pairwise(route)]].sum()
        totals += today
    return spent


def speed():
    heading(
        f"TSG on a two-way grid: µs a round. The target on 10 x 10 is {TARGET_RATIO} times",
        *("grid", "rounds", "runs", "networkx", "ours", "ratio"),
    )
    for side, rounds, runs in (
        (4, 5000, 64),
        (10, 5000, 1),
        (10, 5000, 64),
        (30, 500, 16),
        (100, 50, 16),
    ):
        graph, roads = two_way_grid(side)
        delays = noisy_delays(roads, rounds)
        env = gym.make("ShortestPath-v0", decisions=roads, rewards=-delays)
        epsilon = ts_gym.make_agent("tsg", env).epsilon
        theirs = 1e6 * seconds(partial(networkx_tsg, graph, roads, delays, epsilon)) / rounds
        ours = 1e6 * compare_seconds(env, "tsg", runs) / (rounds * runs)
        row(f"{side} x {side}", rounds, runs, theirs, ours, theirs / ours)


def building():
    heading("µs an edge to build a set with its constants", "grid", "edges", "µs")
    for side in (10, 100, 300):
        graph, roads = two_way_grid(side)
        took = seconds(lambda: Paths(graph, roads.source, roads.target).geometry, 1)
        row(f"{side} x {side}", roads.n, 1e6 * took / roads.n)


def regret():
    agents = ["tsg", "tsg(epsilon=adaptive)", "fpl", "fll", "ftl"]
    heading("Regret on a two-way 10 x 10 grid with noisy delays, T = 1,000", "agent", "regret")
    _, roads = two_way_grid(10)
    env = gym.make("ShortestPath-v0", decisions=roads, rewards=-noisy_delays(roads, 1000))
    for agent, value in zip(agents, regrets(env, agents), strict=True):
        row(agent, value)


def regrets(env, agents):
    return ts_gym.compare(env, agents, runs=16, progress=False).table()["regret"].to_numpy()


def hard_problems(roads, horizon=1000):
    """Every adversary, and tables in which two routes race for a while and then one runs away."""
    for adversary in ADVERSARIES:
        yield gym.make("ShortestPath-v0", decisions=roads, adversary=adversary, horizon=horizon)
    one = roads.argmax(-np.random.default_rng(0).random(roads.n))
    other = roads.argmax(-one)
    t = np.arange(horizon)[:, None]
    for race in (0, 0.7, 0.97, 1):
        table = np.where((t % 2 == 1) & (t < race * horizon), other, one) - 1
        yield gym.make("ShortestPath-v0", decisions=roads, rewards=table)


def tuning():
    heading(
        "Worst regret over 11 problems, T = 1,000",
        *("graph", "agent", "default", "best of a sweep", "ratio", "best epsilon / default"),
    )
    town = nx.random_geometric_graph(150, 0.13, seed=1)
    graphs = {
        "4 x 4 grid": two_way_grid(4)[1],
        "10 x 10 grid": two_way_grid(10)[1],
        "10 x 10, an edge each way": Paths(two_way_grid(10)[0].to_directed(), (0, 0), (9, 9)),
        "20 x 20, a short trip": Paths(two_way_grid(20)[0], (8, 8), (11, 11)),
        "ring of 20": Paths(nx.cycle_graph(20), 0, 10),
        "random town": Paths(town, 0, list(nx.shortest_path_length(town, 0))[-1]),
    }
    for name, roads in graphs.items():
        for agent in ("tsg", "fpl"):
            worst = np.zeros(len(FACTORS))
            for env in hard_problems(roads):
                epsilons = ts_gym.make_agent(agent, env).epsilon * FACTORS
                worst = np.maximum(worst, regrets(env, [f"{agent}(epsilon={e})" for e in epsilons]))
            default = worst[FACTORS == 1].item()
            row(name, agent, default, worst.min(), default / worst.min(), FACTORS[worst.argmin()])


if __name__ == "__main__":
    run_sections(speed, building, regret, tuning)
