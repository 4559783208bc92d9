"""Every sampler against SciPy, and the generator against its published outputs."""

import math

import numpy as np
import pytest
from scipy import stats

from ts_gym.engine import Call, compiled
from ts_gym.numerics import maths
from ts_gym.numerics.argmax import Argmax
from ts_gym.numerics.beta import Betas
from ts_gym.numerics.lanes import copy
from ts_gym.numerics.random import GOLDEN, Dice, Laplaces, Normals, Uniforms, splitmix
from ts_gym.numerics.seeds import KeyChain, Role, lane_seeds, run_seeds
from ts_gym.rules.fast_forward import binomial, normal_above

from helpers import assert_frequencies

LAWS = {Normals: stats.norm, Uniforms: stats.uniform, Laplaces: stats.laplace}


def keys(lanes, first=0, role=Role.AGENT):
    return KeyChain(lane_seeds(first, lanes), role)


@compiled
def record(stream, out):
    for t in range(len(out)):
        copy(out[t], stream.draw())


def draws(kind, rounds, width, lanes, first=0):
    out = np.zeros((rounds, width, lanes))
    Call(record, kind(keys(lanes, first).take(), width), out)()
    return out


def test_splitmix_gives_the_published_outputs():
    states = np.uint64(1234567) + GOLDEN * np.arange(1, 6, dtype=np.uint64)
    assert splitmix(states).tolist() == [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
        4593380528125082431,
        16408922859458223821,
    ]


@pytest.mark.parametrize("kind", LAWS)
def test_streams_have_the_right_law_moments_and_tails(kind):
    law, sample = LAWS[kind], draws(kind, 4000, 50, 50).ravel()
    assert stats.kstest(sample[:1_000_000], law.cdf).pvalue > 1e-3
    for power in (1, 2, 3, 4):
        error = (sample**power).std() / math.sqrt(len(sample))
        assert abs((sample**power).mean() - law.moment(power)) < 4 * error
    for tail in (1e-2, 1e-4, 1e-5):
        for count in ((sample > law.isf(tail)).sum(), (sample < law.ppf(tail)).sum()):
            assert abs(count - tail * len(sample)) < 4 * math.sqrt(tail * len(sample))


@pytest.mark.parametrize("kind", LAWS)
@pytest.mark.parametrize("axis", [0, 1, 2], ids=["rounds", "arms", "runs"])
def test_neighbours_are_independent(kind, axis):
    bins = np.moveaxis((LAWS[kind].cdf(draws(kind, 400, 50, 50)) * 16).astype(int), axis, 0)
    pairs = np.bincount((16 * bins[::2] + bins[1::2]).ravel(), minlength=256)
    assert stats.chisquare(pairs).pvalue > 1e-3


@pytest.mark.parametrize("kind", LAWS)
def test_a_lane_is_the_same_alone_as_in_a_batch(kind):
    assert (draws(kind, 300, 3, 37)[:, :, 35] == draws(kind, 300, 3, 1, first=35)[:, :, 0]).all()


@compiled
def record_odds(betas, shapes, out):
    for t in range(len(out)):
        betas.draw_odds(shapes[0], shapes[1], out[t])


@pytest.mark.parametrize(
    ("a", "b"), [(1, 1), (0.5, 0.5), (0.2, 3), (2, 5), (1, 400), (3e3, 1e3), (1e9, 2e9)]
)
def test_beta_samples(a, b):
    odds, shapes = np.zeros((400, 25, 40)), np.stack([np.full((25, 40), float(x)) for x in (a, b)])
    Call(record_odds, Betas(keys(40), 25), shapes, odds)()
    odds = odds.ravel()
    assert stats.kstest(odds, stats.betaprime(a, b).cdf).pvalue > 1e-3
    for count in (
        (odds > stats.betaprime(a, b).isf(1e-3)).sum(),
        (odds < stats.betaprime(a, b).ppf(1e-3)).sum(),
    ):
        assert abs(count - 400) < 80


@compiled
def record_dice(dice, out, cut, n, p):
    for i in range(out.shape[1]):
        out[0, i], out[1, i] = dice.uniform(0), dice.normal(0)
        out[2, i], out[3, i] = normal_above(dice, cut), binomial(dice, n, p)


@pytest.mark.parametrize(
    ("cut", "n", "p"), [(0.1, 7, 0.3), (3.0, 60, 0.95), (9.0, 10**13, 0.6), (1.0, 10**12, 3e-12)]
)
def test_full_precision_samplers(cut, n, p):
    out = np.zeros((4, 100_000))
    Call(record_dice, Dice(keys(1).take()), out, cut, n, p)()
    spread = np.random.default_rng(0).random(out.shape[1]) * stats.binom.pmf(out[3], n, p)
    counts = (
        stats.binom.cdf(out[3] - 1, n, p) + spread
        if n * p < 1e6
        else stats.norm.cdf(out[3], n * p, math.sqrt(n * p * (1 - p)))
    )
    for uniform in (
        out[0],
        stats.norm.cdf(out[1]),
        stats.norm.sf(out[2]) / stats.norm.sf(cut),
        counts,
    ):
        assert stats.kstest(uniform, "uniform").pvalue > 1e-3


@compiled
def record_betas(dice, out, a, b):
    for i in range(out.shape[1]):
        out[0, i], out[1, i] = dice.beta(0, a, b), dice.gamma(0, a)


@pytest.mark.parametrize(("a", "b"), [(1.0, 1.0), (0.05, 0.7), (2.5, 40.0), (1e6, 3e6)])
def test_dice_give_beta_and_gamma_samples(a, b):
    out = np.zeros((2, 100_000))
    Call(record_betas, Dice(keys(1).take()), out, a, b)()
    assert stats.kstest(out[0], stats.beta(a, b).cdf).pvalue > 1e-3
    assert stats.kstest(out[1], stats.gamma(a).cdf).pvalue > 1e-3


@compiled
def evaluate(x, out):
    for i in range(len(x)):
        out[0, i], out[1, i] = maths.exp(x[i]), maths.log(maths.exp(x[i]))
        out[2, i] = maths.log32(np.float32(maths.exp(x[i] / 10)))


def test_elementary_functions():
    x, out = np.linspace(-700, 700, 10_001), np.zeros((3, 10_001))
    Call(evaluate, x, out)()
    np.testing.assert_allclose(out[0], np.exp(x), rtol=1e-15)
    np.testing.assert_allclose(out[1], x, rtol=1e-15, atol=1e-15)
    np.testing.assert_allclose(out[2], x / 10, rtol=3e-7, atol=2e-7)


def test_argmax_is_uniform_among_ties():
    values = np.tile([[np.inf], [3], [np.inf], [-np.inf], [np.inf]], 30_000)
    picks = np.zeros(30_000, np.int64)
    Call(Argmax(keys(30_000).take()).pick, values, picks)()
    assert_frequencies(picks, [1 / 3, 0, 1 / 3, 0, 1 / 3])


def test_roles_and_comparisons_share_no_stream():
    taken = [chain.take() for chain in (keys(1000, role=role) for role in Role) for _ in range(5)]
    assert len(np.unique(taken)) == np.size(taken)
    assert run_seeds(0, 10**7)[-1] < run_seeds(1, 1)[0]


@pytest.mark.parametrize(
    ("n", "lanes"), [(1, 1), (5, 1), (64, 1), (151, 1), (7, 3), (70, 16), (3, 37)]
)
def test_argmax_picks_each_of_the_best_and_no_other(n, lanes):
    rng = np.random.default_rng(0)
    values, picks = np.zeros((n, lanes)), np.zeros(lanes, np.int64)
    pick = Call(Argmax(keys(lanes).take()).pick, values, picks)
    for trial in range(60):
        values[...] = rng.normal(size=values.shape) if trial else -np.inf
        for _ in range(trial % 3):
            values[rng.integers(n, size=lanes), np.arange(lanes)] = 9
        picked = np.zeros(values.shape, bool)
        for _ in range(40 if trial else 30 * n):
            pick()
            picked[picks, np.arange(lanes)] = True
        assert (picked == (values == values.max(0))).all()
    values[...] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        pick()


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_argmax_takes_other_numbers_and_views(dtype):
    @compiled
    def pick_across(argmax, values, picks):
        argmax.pick(values.T, picks)

    values = np.random.default_rng(0).permutation(20 * 6).reshape(20, 6).astype(dtype)
    picks = np.zeros(20, np.int32)
    Call(pick_across, Argmax(keys(20).take()), values, picks)()
    assert (picks == values.argmax(1)).all()
