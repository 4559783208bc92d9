"""AdaTSG against a slow transcription, exact values and its bound."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from ts_gym import Problem, load_agent, make_agent, testing, theory
from ts_gym.decisions import Ball, Cube, Experts, Oracle, TopK

from helpers import (
    SETS,
    STREETS,
    assert_frequencies,
    assert_mean,
    assert_same_mean,
    compare,
    final_regret,
    sequence,
)

COPIES = 20_000
PAIRS = np.array([row for row in itertools.product((0, 1), repeat=6) if sum(row) == 2])
LISTS = {"experts": np.eye(4), "finite": SETS["finite"].matrix, "top-k": PAIRS}


def transcription(rows, G, table, lag=0):
    """Each run's regret and gap. It plays what it would have played `lag` rounds before."""
    rng = np.random.default_rng(0)
    totals, gaps, plays = np.zeros(table.shape[1]), np.zeros(COPIES), []
    for s in table:
        x = totals + (gaps / G + 1e-9)[:, None] * rng.standard_normal((COPIES, len(s)))
        plays.append(rows[(x @ rows.T).argmax(1)])
        gaps += ((x + s) @ rows.T).max(1) - (plays[-1] * (x + s)).sum(1)
        totals = totals + s
    earned = sum(plays[max(0, t - lag)] @ s for t, s in enumerate(table))
    return (rows @ totals).max() - earned, gaps


def batch(decisions, copies=COPIES):
    env = gym.make_vec("LinearExperts-v0", copies, decisions=decisions, reward_range=(-1, 0))
    return make_agent("ada-tsg", env, seed=0)


def tell(agent, action, row):
    agent.update(action, np.zeros(len(action)), np.tile(row, (len(action), 1)))


@pytest.mark.parametrize("name", LISTS)
def test_it_has_the_law_of_its_transcription_in_play_and_from_a_log(name):
    decisions, table = SETS[name], sequence("signed", 25, SETS[name].n)
    regrets, gaps = transcription(LISTS[name], decisions.geometry.width, table)
    assert_same_mean(final_regret("ada-tsg", COPIES, decisions=decisions, rewards=table), regrets)
    player, reader = batch(decisions), batch(decisions)
    for row in table:
        tell(player, action := player.act(), row)
        tell(reader, action, row)
    assert_same_mean(player.gaps, gaps)
    assert_same_mean(reader.gaps, gaps)


def test_late_outcomes_leave_the_gap_as_it_would_have_been():
    table = sequence("signed", 24, 4)
    regrets, gaps = transcription(np.eye(4), theory.expected_maximum(4), table, lag=3)
    assert_same_mean(final_regret("ada-tsg", COPIES, rewards=table, delay=3), regrets)
    agent = batch(Experts(4))
    for rows in table.reshape(4, 6, 4):
        for action, row in zip([agent.act() for _ in rows], rows, strict=True):
            tell(agent, action, row)
    assert_same_mean(agent.gaps, gaps)


def test_the_gap_is_that_of_the_decision_played():
    agent = make_agent("ada-tsg", Problem(2), seed=0)
    first = agent.act()
    rewards = np.where(np.arange(2) == first, 10.0, 13.0)
    agent.update(first, 10.0, rewards)
    sigma = 3 * np.sqrt(np.pi)  # G is 1 / sqrt(pi)
    assert agent.probabilities()[first] == pytest.approx(stats.norm.cdf(-3 / sigma / np.sqrt(2)))
    assert agent.posterior().mean() == pytest.approx(rewards / 2)
    assert agent.posterior().std() == pytest.approx([sigma / 2] * 2)


def test_masked_probabilities_are_the_frequencies_of_play():
    agent, mask = batch(Experts(4), 5000), np.array([True, False, True, True])
    for row in sequence("signed", 3, 4):
        tell(agent, agent.act(), row)
    chances = agent.probabilities(available=mask).mean(0)
    assert chances[1] == 0
    assert_frequencies(agent.act(available=mask), chances)


def test_an_absent_leader_does_not_hide_the_gap_among_the_rest():
    table, agent = sequence("ftl_killer", 30, 2), batch(Experts(3))
    for row in table:
        tell(agent, agent.act(available=[True, True, False]), [*row, 5])
    assert_same_mean(agent.gaps, transcription(np.eye(2), theory.expected_maximum(3), table)[1])


@pytest.mark.parametrize("level", [0, 1e-200, 0.1, -1e200])
def test_ties_break_at_random_while_the_gap_is_zero(level):
    experts, top = batch(Experts(4), 3000), batch(TopK(8, 3), 3000)
    for _ in range(7):
        tell(experts, experts.act(), np.full(4, level))
        tell(top, top.act(), np.full(8, level))
    assert_frequencies(experts.act(), [1 / 4] * 4)
    assert_mean(top.act()[:, 0] > 0, 3 / 8)
    assert not top.gaps.any()


def test_ties_among_leaders_leave_no_gap_of_rounding():
    agent, row = batch(TopK(9, 4), 3000), [0.7] * 8 + [0.1]
    for _ in range(20):
        tell(agent, agent.act(), row)
    unhurt = agent.gaps == 0
    assert_mean(unhurt, 5 / 9)  # the first round left out the worst
    assert_mean(agent.act()[unhurt, 0] > 0, 1 / 2)


@pytest.mark.parametrize("name", ["experts", "top-k"])
def test_neither_unit_nor_offset_changes_a_decision(name):
    table = np.random.default_rng(0).integers(0, 9, (60, SETS[name].n))
    offsets = 2.0**48 * (np.arange(60)[:, None] % 3)

    def actions(rewards):
        env = gym.make("LinearExperts-v0", decisions=SETS[name], rewards=rewards)
        return [round_[0] for round_ in testing.play(env, "ada-tsg", 0)]

    assert actions(table) == actions(table + offsets) == actions(table * 2.0**-700)


@pytest.mark.parametrize("timing", [{}, {"batch": 3}])
def test_an_oracle_plays_as_the_set_that_it_solves(timing):
    oracle = Oracle(lambda scores: scores > 0, 4, binary=True)
    python, built_in = (
        gym.make("LinearExperts-v0", decisions=decisions, horizon=30, **timing)
        for decisions in (oracle, Cube(4))
    )
    assert testing.play(python, "ada-tsg", 1) == testing.play(built_in, "ada-tsg", 1)


@pytest.mark.parametrize("decisions", [Experts(3), Ball(3)], ids=repr)
def test_it_can_be_saved_between_act_and_update(decisions):
    agent = make_agent("ada-tsg", Problem(decisions), seed=0)
    for row in sequence("signed", 8, 3):
        action = agent.act(available=[0, 2] if decisions.size else None)
        agent.save("agent")
        loaded = load_agent("agent")
        for each in (agent, loaded):
            each.update(action, 0.0, row)
        assert loaded.gaps == agent.gaps
    assert agent.gaps > 0
    assert np.array_equal(loaded.act(), agent.act())


def test_on_a_graph_with_cycles_the_gap_never_falls_and_there_is_no_bound():
    agent, rng = batch(STREETS, 500), np.random.default_rng(0)
    for _ in range(30):
        before = agent.gaps.copy()
        tell(agent, agent.act(), -rng.random(STREETS.n))
        assert (agent.gaps >= before).all()
    env = gym.make("ShortestPath-v0", decisions=STREETS, horizon=20)
    assert compare(env, ["ada-tsg"], runs=2).table()["bound"].isna().all()


def test_it_has_no_exact_regret():
    with pytest.raises(ValueError, match="depend on its own draws"):
        theory.expected_regret("ada-tsg", [[0, 1], [1, 0]])
    with pytest.raises(ValueError, match="depend on its own draws"):
        theory.worst_case("ada-tsg", 2, 10)


@pytest.mark.parametrize("horizon", [1, 10, 400])
def test_the_bound_holds_and_is_not_far_from_the_worst_table(horizon):
    race = sequence("alternating", horizon, 2)
    rounds = np.arange(horizon)[:, None]
    worst = max(
        final_regret("ada-tsg", 4000, rewards=np.where(rounds < end, race, [1, 0])).mean()
        for end in horizon * np.array([0.5, 0.8, 0.9, 1])
    )
    bound = theory.ada_tsg_bound(horizon=horizon, G=theory.expected_maximum(2), v=0.25, W=1)
    assert (0.8 if horizon > 100 else 0.15) * bound < worst < bound
