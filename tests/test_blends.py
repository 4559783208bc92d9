"""MLpol, BOA and `Blend`, against slow transcriptions and exact values."""

import copy
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.special import softmax

import ts_gym
from ts_gym import Blend, Problem, load_blend, make_agent

LOSSES = ("squared", "absolute", "pinball(0.9)")


def table(rows=120, n=4, asleep=0.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = 50 + rng.normal(size=rows).cumsum()
    forecasts = truth[:, None] + rng.normal(
        np.linspace(-1, 3, n), np.linspace(0.5, 2, n), (rows, n)
    )
    blank = rng.random((rows, n)) < asleep
    blank[blank.all(1), 0] = False
    return np.where(blank, np.nan, forecasts), truth


def play(blend, forecasts, truth, lag=1):
    made = []
    for t, row in enumerate(forecasts):
        if t >= lag:
            blend.update(forecasts[t - lag], truth[t - lag])
        made.append(blend.predict(row))
    return np.array(made)


def slope(loss, error):
    return {"squared": 2 * error, "absolute": np.sign(error)}.get(loss, (error > 0) - 0.9)


def cost(loss, error):
    pinball = np.where(error > 0, 0.1, -0.9) * error
    return {"squared": error**2, "absolute": abs(error)}.get(loss, pinball)


class Paper:
    """MLpol or BOA in the rewards' own unit, with the range so far."""

    def __init__(self, name, n):
        self.name, self.n = name, n
        self.total, self.squares, self.range = np.zeros(n), np.zeros(n), 1e-100

    def eta(self):
        return np.minimum(1 / (2 * self.range), np.sqrt(np.log(self.n) / (self.squares + 1e-300)))

    def weights(self, awake=True):
        if self.name == "mlpol":
            w = np.maximum(self.total, 0) / (self.range**2 + self.squares)
        else:
            w = softmax(np.log(self.eta()) + self.eta() * self.total)
        w = w * awake if (w * awake).any() else np.ones(self.n) * awake
        return w / w.sum()

    def learn(self, regrets):
        self.range = max(self.range, abs(regrets).max())
        self.total += regrets - (self.name == "boa") * self.eta() * regrets**2
        self.squares += regrets**2

    def blend(self, row):
        return self.weights(~np.isnan(row)) @ np.nan_to_num(row)

    def learn_row(self, row, truth, loss):
        blend = self.blend(row)
        self.learn(np.nan_to_num(slope(loss, blend - truth) * (blend - row)))


class Kalman:
    """On an orthonormal basis of the weights that sum to 0, with exact conditioning."""

    def __init__(self, n, spread, drift):
        self.basis, self.drift = null_space(np.ones((1, n))), drift
        self.prior = spread / n * np.eye(n - 1)
        self.mean, self.covariance, self.losses = np.zeros(n - 1), self.prior, []

    def conditioned(self, row):
        n, silent = len(row), self.basis[np.isnan(row)]
        gain = self.covariance @ silent.T @ np.linalg.inv(silent @ self.covariance @ silent.T)
        mean = self.mean - gain @ (1 / n + silent @ self.mean)
        return 1 / n + self.basis @ mean, self.covariance - gain @ silent @ self.covariance

    def blend(self, row):
        return self.conditioned(row)[0] @ np.nan_to_num(row)

    def learn_row(self, row, truth, loss):
        error = self.blend(row) - truth
        self.losses.append(cost(loss, error))
        typical = np.average(self.losses, weights=0.98 ** np.arange(len(self.losses))[::-1])
        information = {"absolute": 1, "pinball(0.9)": 0.09}.get(loss)
        noise = typical if loss == "squared" else typical**2 / information
        residual = -error if loss == "squared" else -slope(loss, error) * typical / information
        inputs = np.nan_to_num(row - np.nanmean(row)) @ self.basis
        gain = self.conditioned(row)[1] @ inputs
        variance = gain @ inputs + noise
        limit = abs(error) / max(gain @ inputs, 1e-30)
        mean = self.mean + gain * np.clip(residual / variance, -limit, limit)
        narrowed = self.covariance - np.outer(gain, gain) / variance
        self.mean = np.sqrt(1 - self.drift) * mean
        self.covariance = (1 - self.drift) * narrowed + self.drift * self.prior


def slow_auto(forecasts, truth, loss, lag):
    n = forecasts.shape[1]
    filters = [Kalman(n, s, d) for s in (0.1, 1, 10) for d in (0, 0.001, 0.03)]
    members = [Paper("mlpol", n), Paper("boa", n), Kalman(n, 1e-30, 0), *filters]
    priors = np.array([0.4, 0.4, 1 / 80, *np.tile([3, 1, 1], 3) / 80])
    scores, expected, said, made = np.zeros((2, 12)), [], [], []
    for t, row in enumerate(forecasts):
        if t >= lag:
            for member in members:
                member.learn_row(forecasts[t - lag], truth[t - lag], loss)
            losses = cost(loss, said[t - lag] - truth[t - lag])
            expected.append(softmax(np.log(priors) + scores, 1).mean(0) @ losses)
            typical = np.average(expected, 0, 0.9 ** np.arange(len(expected))[::-1])
            unit = typical * (2 if loss == "squared" else 1)
            scores = np.array([[0.995], [0.9]]) * scores - losses / unit
            scores = np.maximum(scores - scores.max(1, keepdims=True), -7)
        said.append(np.array([member.blend(row) for member in members]))
        made.append(softmax(np.log(priors) + scores, 1).mean(0) @ said[-1])
    return made


@pytest.mark.parametrize("name", ["mlpol", "boa"])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_the_agents_follow_their_formulas_in_any_unit(name, unit):
    rewards = np.random.default_rng(1).standard_t(3, (400, 5)) + np.linspace(0, 0.3, 5)
    agent, paper = make_agent(name, Problem(5)), Paper(name, 5)
    for row in rewards:
        agent.update(0, unit * row[0], unit * row)
        paper.learn(row - paper.weights() @ row)
        np.testing.assert_allclose(agent.probabilities(), paper.weights(), atol=1e-9)


@pytest.mark.parametrize("name", ["mlpol", "boa"])
def test_a_round_in_which_all_earn_the_same_teaches_nothing(name):
    agent = make_agent(name, Problem(7))
    agent.update(0, 0.1, [0.1] * 7)
    agent.update(0, 0.0, [0, 0, 0, 0, 0, 1e-20, 2e-20])
    fresh = make_agent(name, Problem(7))
    fresh.update(0, 0.0, [0, 0, 0, 0, 0, 1, 2])
    np.testing.assert_allclose(agent.probabilities(), fresh.probabilities())


@pytest.mark.parametrize("name", ["mlpol", "boa"])
@pytest.mark.parametrize("loss", LOSSES)
def test_an_agent_blends_by_the_gradient_with_sleepers_and_late_truths(name, loss):
    forecasts, truth = table(asleep=0.3)
    forecasts[:40, 1] = np.nan
    forecasts[:, 0] = np.where(np.isnan(forecasts).all(1), 50, forecasts[:, 0])
    paper, expected = Paper(name, 4), []
    for t, row in enumerate(forecasts):
        if t >= 3:
            paper.learn_row(forecasts[t - 3], truth[t - 3], loss)
        expected.append(paper.blend(row))
    np.testing.assert_allclose(play(Blend(4, name, loss), forecasts, truth, 3), expected, 1e-9)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("lag", [1, 4])
def test_auto_is_its_description(loss, lag):
    forecasts, truth = table()
    forecasts[np.arange(0, 120, 3), np.arange(40) % 4] = np.nan
    made = play(Blend(4, loss=loss), forecasts, truth, lag)
    np.testing.assert_allclose(made, slow_auto(forecasts, truth, loss, lag), 1e-9)


def test_auto_comes_close_to_exact_conditioning_when_several_sleep():
    forecasts, truth = table(n=8, asleep=0.25)
    ours, exact = play(Blend(8), forecasts, truth), slow_auto(forecasts, truth, "squared", 1)
    assert np.std(ours - exact) < 0.1 * np.std(exact - truth)


@pytest.mark.parametrize("loss", LOSSES)
def test_auto_cancels_a_shared_error_with_a_negative_weight(loss):
    rng = np.random.default_rng(0)
    truth, shared = rng.normal(size=(2, 600))
    forecasts = truth[:, None] + shared[:, None] * [1, 2] + rng.normal(0, 0.01, (600, 2))
    blend = Blend(2, loss=loss)
    play(blend, forecasts, truth)
    np.testing.assert_allclose(blend.weights, [2, -1], atol=0.05)
    assert blend.predict([3.0, np.nan]) == 3


@pytest.mark.parametrize("learner", ["auto", "mlpol", "boa"])
def test_pinball_loss_finds_the_quantile(learner):
    truth = np.random.default_rng(0).random(4000)
    made = play(Blend(2, learner, "pinball(0.9)"), np.tile([0.0, 1.0], (4000, 1)), truth)
    assert made[2000:].mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("learner", ["auto", "mlpol", "boa", "adahedge"])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_unit_and_the_origin_change_no_weight(learner, loss):
    forecasts, truth = (values.round() for values in table(asleep=0.2))  # so that there are ties
    weights = []
    for unit, origin in [(1, 0), (1e-60, 0), (0.3048, 0), (1e60, 0), (1.8, 32)]:
        blend = Blend(4, learner, loss)
        play(blend, forecasts * unit + origin, truth * unit + origin)
        weights.append(blend.weights)
    np.testing.assert_allclose(weights, [weights[0]] * 5, atol=1e-7)


numbers = st.sampled_from([0.0, 1.0, -1.0, 1e-30, 1e-9, 0.1, 3e5, 1e100, -1e100])
rounds = st.tuples(numbers, numbers | st.none(), numbers | st.none(), numbers)


@given(st.lists(rounds, max_size=40), st.sampled_from(LOSSES))
def test_the_weights_of_auto_are_finite_and_sum_to_one_on_wild_input(rows, loss):
    blend = Blend(3, loss=loss)
    for *forecasts, truth in rows * 3:
        weights = blend.weights_for(forecasts)
        assert weights.sum() == pytest.approx(1)
        assert all(w == 0 for w, f in zip(weights, forecasts, strict=True) if f is None)
        assert np.isfinite(blend.predict(forecasts))
        blend.update(forecasts, truth)


def test_auto_stays_exact_where_the_truth_is_a_mix_and_two_experts_are_the_same():
    forecasts = np.random.default_rng(0).normal(size=(6000, 3))[:, [0, 1, 2, 2]]
    truth = forecasts @ [0.7, -0.2, 0.25, 0.25]
    assert abs(play(Blend(4), forecasts, truth) - truth)[3000:].max() < 0.01


@pytest.mark.parametrize("loss", LOSSES)
def test_auto_drops_its_bold_weights_soon_after_an_expert_breaks(loss):
    truth, shared, own, other = np.random.default_rng(0).normal(size=(4, 500))
    forecasts = truth[:, None] + np.c_[shared, 1.2 * shared + 0.02 * own, 2 * other]
    forecasts[400:, 1] += 20
    errors = play(Blend(3, loss=loss), forecasts, truth) - truth
    assert errors[300:400].std() < 0.3
    assert abs(errors[403:]).max() < 10  # those weights would be 100 off


def test_past_the_limit_auto_keeps_to_weights_from_zero_to_one():
    for n, is_convex in [(200, False), (201, True)]:
        blend = Blend(n)
        play(blend, *table(60, n))
        assert (blend.weights.min() >= 0) == is_convex


class Leader:
    def __init__(self, problem, seed=None):
        self.totals = np.zeros(problem.decisions.n)

    def act(self, observation=None):
        return self.totals.argmax()

    def update(self, action, reward, feedback):
        self.totals += feedback

    def probabilities(self):
        return (self.totals == self.totals.max()) / (self.totals == self.totals.max()).sum()


def test_any_agent_with_probabilities_blends():
    forecasts, truth = table()
    ours = play(Blend(4, "ftl"), forecasts, truth)
    for learner in (Leader, Leader(Problem(4)), lambda problem, seed: Leader(problem)):
        np.testing.assert_allclose(play(Blend(4, learner), forecasts, truth), ours)
    totals, expected = np.zeros(4), []
    for row, actual in zip(forecasts, truth, strict=True):
        expected.append(softmax(0.01 * totals) @ row)
        totals -= 2 * (expected[-1] - actual) * row
    np.testing.assert_allclose(play(Blend(4, "hedge(eta=0.01)"), forecasts, truth), expected)
    np.testing.assert_allclose(play(Blend(4, "average"), forecasts, truth), forecasts.mean(1))


def test_a_learner_that_needs_a_range_must_be_given_one_and_keeps_to_it():
    with pytest.raises(ValueError, match="reward_range="):
        Blend(2, "hedge")
    blend = Blend(2, "hedge", "absolute", reward_range=(0, 1), horizon=100)
    blend.update([5, 6], 7)
    before = blend.weights
    np.testing.assert_allclose(before, softmax([0, np.sqrt(8 * np.log(2) / 100)]))
    with pytest.raises(ValueError, match=r"reward_range is \(0, 1\).*differ by 2 here"):
        blend.update([5, 7], 7)
    assert (blend.weights == before).all()


def test_forecasts_are_matched_by_name():
    blend = Blend(["a", "b", "c"])
    blend.update({"c": 9, "a": 1, "b": 2}, 1.5)
    expected = blend.weights @ [1, 2, 4]
    assert blend.predict(pd.Series({"c": 4, "a": 1, "b": 2})) == pytest.approx(expected)
    assert blend.predict({"a": 1, "c": 4}) == blend.predict([1, None, 4]) != expected
    for asleep in (pd.Series({"c": 4, "a": 1}), pd.Series([1, None, 4], dtype="Float64")):
        assert blend.predict(asleep) == blend.predict([1, pd.NA, 4])


def test_numbered_experts_keep_the_first_names_that_arrive():
    blend = Blend(2)
    blend.update(pd.Series({"a": 1, "b": 5}), 1)
    assert through_a_file(blend).predict(pd.Series({"b": 5, "a": 1})) == blend.predict([1, 5]) < 2


@pytest.mark.parametrize(
    ("forecasts", "truth", "message"),
    [
        ([1, 2], 1, "must be 3 numbers"),
        ([[1, 2, 3]], 1, "analyse"),
        ([1, np.inf, 3], 1, r"forecasts\[1\] is inf"),
        ([1, 2, 1e101], 1, r"forecasts\[2\]"),
        ([np.nan] * 3, 1, "every expert is asleep"),
        ({"a": 1, "d": 2}, 1, "unknown expert 'd'"),
        (pd.Series({"a": 1, "b": 2, "d": 2}), 1, "unknown expert 'd'"),
        (pd.Series([1, 2, 3], list("aab")), 1, "twice"),
        (["1", "2", "3"], 1, "array of numbers"),
        ([1, 2, 3], np.nan, "truth must be finite"),
        ([1, 2, 3], "4", "truth must be a number"),
    ],
)
def test_bad_input_changes_nothing(forecasts, truth, message):
    blend = Blend(["a", "b", "c"])
    play(blend, *table(10, 3))
    before = blend.weights
    with pytest.raises((ValueError, TypeError), match=message):
        blend.update(forecasts, truth)
    assert (blend.rounds_seen, list(blend.weights)) == (9, list(before))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "at least 1"),
        (("abc",), "list of the experts' names"),
        ((["a", "a"],), "named twice"),
        ((3, "atuo"), "Did you mean 'auto'"),
        ((3, "exp3"), "cannot blend"),
        ((3, make_agent("boa", Problem(4))), "for 3 experts"),
        ((3, "auto", "mse"), "unknown loss"),
        ((3, "auto", "pinball(90)"), "between 0 and 1"),
    ],
)
def test_bad_settings(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Blend(*arguments)


def test_asking_again_changes_no_later_forecast():
    forecasts, truth = np.tile([0.0, 1.0], (60, 1)), np.arange(60) // 7 % 2
    blend, made = Blend(2), []
    for row, actual in zip(forecasts, truth, strict=True):
        blend.predict(row), blend.predict([5, 6]), blend.weights
        made.append(blend.predict(row))
        blend.update(row, actual)
    assert made == list(play(Blend(2), forecasts, truth))


def through_a_file(blend):
    blend.save("blend")
    return load_blend("blend")


@pytest.mark.parametrize("learner", ["auto", "average", "hedge", "tsg", "ada-tsg"])
@pytest.mark.parametrize(
    "clone", [through_a_file, copy.copy, lambda b: pickle.loads(pickle.dumps(b))]
)
def test_a_copy_continues_exactly_while_truths_are_awaited(learner, clone):
    forecasts, truth = table(30, asleep=0.2)
    blend = Blend(list("abcd"), learner, "pinball(0.3)", reward_range=(0, 20))
    play(blend, forecasts[:20], truth, lag=4)
    twin = clone(blend)
    for each in (blend, twin):
        for t in range(16, 30):
            each.update(forecasts[t], truth[t])
    assert list(twin.weights) == list(blend.weights)
    assert (repr(twin), twin.rounds_seen) == (repr(blend), 30)


def test_files_that_are_no_blend_are_neither_loaded_nor_replaced():
    make_agent("boa", Problem(2)).save("agent")
    with pytest.raises(ValueError, match="not a saved blend"):
        load_blend("agent")
    with pytest.raises(ValueError, match="would be lost"):
        Blend(2).save("agent")
    with pytest.raises(TypeError, match="cannot save a blend on Leader"):
        Blend(2, Leader).save("new")
    assert not Path("new").exists()
    assert ts_gym.load_agent("agent").rounds_seen == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 2}, "upgrade"), ({"experts": [0, 1]}, "for 2 experts"), ({"loss": 3}, "loss")],
)
def test_a_damaged_file_is_refused(change, message):
    Blend(3).save("blend")
    with zipfile.ZipFile("blend") as old, zipfile.ZipFile("damaged", "w") as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(name, json.dumps(json.loads(data) | change) if "json" in name else data)
    with pytest.raises(ValueError, match=f"cannot load damaged.*{message}"):
        load_blend("damaged")
