"""The conformance suite. Each check raises `AssertionError` with what is wrong.

Our own tests run it over everything that is registered. Run it on what you add.
"""

import pickle
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env

import ts_gym
from ts_gym import registry
from ts_gym.adversaries import Replay
from ts_gym.adversaries.mixture import members_of
from ts_gym.common.arrays import Floats
from ts_gym.common.learners import Resettable, play_rounds
from ts_gym.decisions import DecisionSet
from ts_gym.decisions.base import Geometry
from ts_gym.envs import OnlineEnv, OnlineVectorEnv
from ts_gym.rules.agent import Agent
from ts_gym.rules.rule import Unsuitable

HORIZON = 40
COPIES = 21  # enough to reach the vectorised loops, and their remainders

Round = tuple[Any, Any, Any]


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def _rounds(env: Any, agent: Any, observation: Any) -> Iterator[Round]:
    for action, seen, reward, ended, _, info in play_rounds(env, agent, observation):
        _require(env.action_space.contains(action), f"the action {action} is outside the space")
        _require(env.observation_space.contains(seen), "an observation is outside its space")
        yield (
            np.asarray(action).tolist(),
            np.asarray(reward).tolist(),
            np.asarray(info["regret"]).tolist(),
        )
        if np.any(ended):
            return


def play(env: Any, agent: Any, seed: Any) -> list[Round]:
    """One episode of the Gymnasium loop, as (action, reward, regret) for each round."""
    return list(_rounds(env, registry.make_agent(agent, env, seed=seed), env.reset(seed=seed)[0]))


def check_pair(env: gym.Env[Any, Any], agent: Any) -> None:
    """One seed gives one run: in the loop, after a pickle or a save, batched and in `compare`."""
    if registry.is_batched(agent):
        _check_batched(env, agent)
        return
    play(env, agent, 0)  # first, since its faults are the easiest to read
    results = ts_gym.compare(env, {"agent": agent}, runs=COPIES, workers=1, progress=False)
    seeds = results.seeds.tolist()
    regret = results.regret("agent")
    _require(np.isfinite(regret).all(), "regret is not finite")
    fewer = ts_gym.compare(env, {"agent": agent}, runs=9, workers=2, progress=False)
    same = (fewer.regret("agent") == regret[:9]).all()
    _require(same, "runs depend on their number or on workers")

    run = play(env, agent, seeds[-1])
    _require(run == play(env, agent, seeds[-1]), "one seed gives two different runs")
    at_checkpoints = [run[t - 1][2] for t in results.rounds]
    _require(at_checkpoints == regret[-1].tolist(), "compare differs from the Gymnasium loop")
    _check_interruptions(env, agent, seeds[-1], run)

    base = env.unwrapped
    if isinstance(base, OnlineEnv) and isinstance(registry.make_agent(agent, env, seed=0), Agent):
        batch = play(OnlineVectorEnv(base, COPIES), agent, seeds)
        last_copy = [tuple(part[-1] for part in played) for played in batch]
        _require(last_copy == run, "a batch differs from the loop")


def _check_batched(env: Any, agent: Any) -> None:
    """Its runs may depend on their batch, as they do if all its copies share a generator."""
    first, again = (
        ts_gym.compare(env, {"agent": agent}, runs=COPIES, progress=False) for _ in range(2)
    )
    same = (first.reward("agent") == again.reward("agent")).all()
    _require(same, "one seed gives two different runs")


def _check_interruptions(env: Any, agent: Any, seed: int, run: list[Round]) -> None:
    learner = registry.make_agent(agent, env, seed=seed)
    half = len(run) // 2
    observation, _ = env.reset(seed=seed)
    played = play_rounds(env, learner, observation)
    for _ in range(half):
        _, observation, *_ = next(played)
    frozen = cloudpickle.dumps((env, learner))
    thawed_env, thawed_learner = pickle.loads(frozen)
    rest = list(_rounds(thawed_env, thawed_learner, observation))
    _require(rest == run[half:], "a pickled run does not continue as the original does")
    if isinstance(learner, Agent) and registry.name_of(type(learner)):
        with tempfile.TemporaryDirectory() as folder:
            learner.save(Path(folder) / "agent")
            loaded = ts_gym.load_agent(Path(folder) / "agent", decisions=learner.problem.decisions)
        rest = list(_rounds(env, loaded, observation))
        _require(
            rest == run[half:], "a loaded agent differs: is some of its state marked as scratch?"
        )


def check_agent(agent: Any) -> list[str]:
    """Check an agent on each of our environments that it accepts, and return their ids."""
    played = []
    for name in ts_gym.ENVIRONMENTS:
        env: Any = gym.make(name, horizon=HORIZON)
        ground = env
        seed: Any = 0
        if registry.is_batched(agent):
            ground = OnlineVectorEnv(env, COPIES)
            seed = list(range(COPIES))
        try:
            learner = registry.make_agent(agent, ground, seed=seed)
        except Unsuitable:
            continue
        except Exception as error:
            error.add_note(f"This was on {name}. To decline an environment, raise Unsuitable.")
            raise
        try:
            check_pair(env, agent)
        except Exception as error:
            error.add_note(f"This was on {name}.")
            raise
        if isinstance(learner, Resettable):
            first = list(_rounds(ground, learner, ground.reset(seed=0)[0]))
            learner.reset(seed=seed)
            again = list(_rounds(ground, learner, ground.reset(seed=0)[0]))
            _require(first == again, "reset does not forget the last episode")
        played.append(name)
    _require(played, "the agent accepts none of the environments")
    return played


def check_environment(env: gym.Env[Any, Any]) -> None:
    """Gymnasium's own checker, with no warning allowed, and then `check_pair`."""
    if not ts_gym.Problem.of(env).masked:  # it plays random actions, which need not be available
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            check_env(env.unwrapped)
    check_pair(env, "uniform")
    _require(play(env, "uniform", 0) != play(env, "uniform", 1), "two seeds give the same run")


def check_adversary(adversary: Any, **options: Any) -> None:
    """It keeps to its range, and, if it says that it is oblivious, ignores the learner.

    Of a list, that goes for every member, however seldom it is drawn.
    """
    env: Any = gym.make("LinearExperts-v0", adversary=adversary, horizon=HORIZON, **options)
    check_environment(env)
    problem = env.unwrapped.problem
    shared = {"decisions": problem.decisions, "horizon": HORIZON}
    for member in members_of(env.unwrapped.adversary):
        ends = None if isinstance(member, Replay) else problem.reward_range
        _check_rewards(gym.make("LinearExperts-v0", adversary=member, reward_range=ends, **shared))


def _check_rewards(env: Any) -> None:
    low, high = env.unwrapped.problem.reward_range
    sequences = []
    for learner_seed in (0, 1):
        env.reset(seed=0)
        env.action_space.seed(learner_seed)
        sequences.append(
            [env.step(env.action_space.sample())[4]["feedback"] for _ in range(HORIZON)]
        )
    _require(low <= np.min(sequences) and np.max(sequences) <= high, "a reward is out of range")
    same = np.array_equal(sequences[0], sequences[1])
    _require(
        same or not env.unwrapped.setting.oblivious, "it reacts to play: set oblivious = False"
    )


def check_decision_set(decisions: DecisionSet) -> None:
    """No answer of the oracle beats another on that one's scores, and the constants hold."""
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(200, decisions.n))
    tied = rng.integers(-1, 2, (50, decisions.n))
    scores = np.vstack([normal, tied])
    answers = np.array([decisions.argmax(row) for row in scores])
    values = (np.minimum(scores, 0) if decisions.clips_scores else scores) @ answers.T
    slack = 1e-9 * (1 + abs(answers).sum(1).max())
    _require(
        (values.diagonal() >= values.max(1) - slack).all(), "the oracle misses a better decision"
    )
    _require(not decisions.binary or np.isin(answers, (0, 1)).all(), "a decision is not binary")
    _check_geometry(decisions.geometry, answers, values.diagonal()[: len(normal)], slack)
    for agent in ("tsg", "ftl"):
        check_pair(gym.make("LinearExperts-v0", decisions=decisions, horizon=HORIZON), agent)


def _check_geometry(shape: Geometry, answers: Floats, best: Floats, slack: float) -> None:
    """`best` has the values of the answers to standard normal scores."""
    sums = answers.sum(1)
    distances = np.array([abs(answers - answer).sum(1).max() for answer in answers])
    facts = {
        "diameter": distances.max() <= shape.diameter + slack,
        "width": best.mean() <= shape.width + 4 * best.std() / np.sqrt(len(best)) + slack,
        "sums": shape.sums[0] - slack <= sums.min() and sums.max() <= shape.sums[1] + slack,
        "norm": abs(answers).sum(1).max() <= shape.norm + slack,
        "low and high": ((shape.low - slack <= answers) & (answers <= shape.high + slack)).all(),
    }
    for name, holds in facts.items():
        _require(holds, f"the geometry's {name} is too small")
