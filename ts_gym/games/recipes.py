"""The families of game, put together from their parts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.adversaries import Adversary, Stage
from ts_gym.adversaries.base import watches
from ts_gym.adversaries.means import Means
from ts_gym.common.arrays import Floats
from ts_gym.decisions import Experts
from ts_gym.games.availability import Rostered
from ts_gym.games.channels import ByCoordinate, Channel, SemiBandit
from ts_gym.games.draws import Draws, FromLaws, Laws
from ts_gym.games.game import Game
from ts_gym.games.laws import Law
from ts_gym.games.payoffs import InnerProduct, LinearPayoff, NoisyPull, OneExpert
from ts_gym.games.scores import AvailableGaps, BestDecision, BestExperts, DecisionGaps, Gaps, Score
from ts_gym.games.sources import FromAdversary, FromMeans, Source
from ts_gym.games.timing import timing_of
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.feedback import Feedback
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.turn import Choice, Offer, Turn


def stochastic_bandit(
    problem: Problem,
    keys: KeyChain,
    new_law: Callable[[Choice, KeyChain], Law],
    draw_means: Callable[[Offer, KeyChain], Means],
    availability: NDArray[Any] | None,
) -> Game:
    """The pulled arm pays a draw about its mean."""
    turn = Turn(problem, len(keys))
    law = new_law(turn.choice, keys)
    source: Source = FromMeans(draw_means(turn.offer, keys), problem)
    payoff = NoisyPull(turn.choice, turn.rewards, source.values, law)
    score = Gaps(source.values, payoff.pulled)
    if availability is not None:
        source = Rostered(source, turn.available, availability, keys)
        score = AvailableGaps(source.values, payoff.pulled, turn.available)
    return Game(turn, source, payoff, Channel(turn.outcome), score, timing_of(problem, turn))


def linear_experts(
    problem: Problem, keys: KeyChain, adversary: Adversary, max_switches: int
) -> Game:
    """The learner picks d, the adversary s, and the reward is <d, s>."""
    assert problem.horizon
    assert problem.reward_range
    turn = Turn(problem, len(keys))
    decisions = problem.decisions
    values, payoff, channel = _linear_parts(problem, turn, watched=watches(adversary))
    stage = Stage(decisions, problem.horizon, problem.reward_range, values, payoff.last)
    source = FromAdversary(adversary, stage, keys)
    if isinstance(decisions, Experts):
        score: Score = BestExperts(source.scored, len(keys), max_switches)
    else:
        score = BestDecision(source.scored, len(keys), decisions)
    return Game(turn, source, payoff, channel, score, timing_of(problem, turn))


def stochastic_experts(problem: Problem, keys: KeyChain, laws: Laws) -> Game:
    """The same, where each coordinate of s is drawn from its own law."""
    assert problem.horizon
    turn = Turn(problem, len(keys))
    values, payoff, channel = _linear_parts(problem, turn, watched=True)
    source = FromLaws(Draws(laws, problem.horizon, keys), values)
    score = DecisionGaps(laws.means, payoff, problem.decisions)
    return Game(turn, source, payoff, channel, score, timing_of(problem, turn))


def _linear_parts(
    problem: Problem, turn: Turn, watched: bool
) -> tuple[Floats, LinearPayoff, Channel]:
    """Where the source writes s, and what follows. A `watched` decision is needed as a vector."""
    values = turn.feedback if problem.feedback is Feedback.FULL else np.zeros_like(turn.feedback)
    is_semi_bandit = problem.feedback is Feedback.SEMI_BANDIT

    payoff: LinearPayoff
    if isinstance(problem.decisions, Experts):
        payoff = OneExpert(problem, turn.choice, turn.rewards, values, watched or is_semi_bandit)
    else:
        payoff = InnerProduct(problem, turn.choice, turn.rewards, values)

    if is_semi_bandit:
        return values, payoff, SemiBandit(turn.outcome, values, payoff.last)
    channel = ByCoordinate if problem.feedback is Feedback.FULL else Channel
    return values, payoff, channel(turn.outcome)
