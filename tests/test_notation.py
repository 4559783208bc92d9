"""Agents' parameters as text, and the checks on numbers."""

import pytest

import ts_gym
from ts_gym.common import notation


@pytest.mark.parametrize(
    ("text", "value"),
    [("models/best.zip", "models/best.zip"), ("'in / out'", "in / out"), ("-0.5", -0.5)],
)
def test_a_value_is_read_as_it_was_written(text, value):
    assert notation.parse(f"ppo(save={text})") == ("ppo", {"save": value})


@pytest.mark.parametrize(
    ("text", "cause"),
    [("hedge(eta=1, eta=2)", "eta is given twice"), ("hedge(**options)", "cannot read")],
)
def test_each_parameter_is_named_once(text, cause):
    with pytest.raises(ValueError, match=cause):
        ts_gym.make_agent(text, ts_gym.Problem(3))


def test_a_whole_number_too_large_for_a_float_is_bad_input():
    with pytest.raises(ValueError, match="eta must be finite"):
        ts_gym.make_agent("hedge", ts_gym.Problem(3), eta=10**400)
    with pytest.raises(ValueError, match="horizon must be an array of numbers"):
        ts_gym.theory.hedge_bound(eta=1, horizon=[10**400], n=2)
