"""Simple regret: how far the arm that an agent recommends at the end trails the best, in mean."""

import inspect
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np

from ts_gym.common.arrays import Floats, Ints
from ts_gym.envs import OnlineEnv
from ts_gym.experiments.players.arms import NO_ARM, count_arms
from ts_gym.experiments.players.player import Measures
from ts_gym.games.game import Game
from ts_gym.rules.agent import Agent
from ts_gym.rules.stopping import recommended_places


def has_fixed_means(env: gym.Env[Any, Any]) -> bool:
    """Whether it is ours, with a list of arms whose means stay the same throughout a run."""
    base = env.unwrapped
    return isinstance(base, OnlineEnv) and base.setting.regret == "gaps" and count_arms(env) > 0


def recommends_by_merits(agent: Any) -> bool:
    return getattr(getattr(agent, "recommend", None), "__func__", None) is Agent.recommend


def simple_regret_of_rule(rule: Agent, t: int, env: OnlineEnv, game: Game) -> Measures:
    """After t updates in each of the game's lanes."""
    if not has_fixed_means(env):
        return {}
    try:
        places = recommended_places(rule, t)
    except (ValueError, AttributeError):  # it has no merits, or not the state that they read
        return {}
    return {"simple_regret": _gaps_of(places, game)}


def simple_regret_of_agent(agent: Any, env: OnlineEnv, game: Game, first_action: int) -> Measures:
    """For any agent. A run in which its own `recommend` names no arm gets NaN."""
    if not has_fixed_means(env):
        return {}
    if recommends_by_merits(agent):
        return simple_regret_of_rule(agent, agent.rounds_seen, env, game)
    try:
        inspect.signature(agent.recommend).bind()
    except (AttributeError, TypeError, ValueError):  # it has none, or one for another purpose
        return {}
    try:
        arms = np.ravel(np.array(agent.recommend(), object))
    except (NotImplementedError, ValueError):
        arms = np.array([])
    places = np.full(len(game.earned), NO_ARM)
    if len(arms) == len(places) and all(isinstance(arm, Real) for arm in arms):
        numbers = arms.astype(float) - first_action
        is_place = (numbers == np.floor(numbers)) & (abs(numbers) <= len(game.pulls))
        places[is_place] = numbers[is_place]
    return {"simple_regret": _gaps_of(places, game)}


def _gaps_of(places: Ints, game: Game) -> Floats:
    """NaN where a place is none of the game's arms, as under a wrapper that offers more."""
    means = game.score.means_by_arm()
    is_arm = (places >= 0) & (places < len(means))
    chosen = np.take_along_axis(means, (places * is_arm)[None], 0)[0]
    return np.where(is_arm, means.max(0) - chosen, np.nan)
