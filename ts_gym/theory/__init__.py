"""The papers' claims as things to compute: bounds, exact expected regret and worst cases."""

from ts_gym.numerics.gaussian import expected_length, expected_maximum, expected_peak
from ts_gym.theory.bayes import bayes_regret
from ts_gym.theory.bounds import (
    ada_tsg_bound,
    agrawal_goyal_bound,
    anytime_bound,
    expected_wait,
    first_useful_horizon,
    fpl_bound,
    fpl_star_bound,
    hannan_bound,
    hedge_bound,
    hu_zhang_bound,
    hu_zhang_worst_case_bound,
    lai_robbins_rate,
    minimax_regret,
    smoothing_bound,
    tsg_best_epsilon,
    tsg_bound,
)
from ts_gym.theory.exact import expected_regret, probabilities_over
from ts_gym.theory.worst import WorstCase, worst_case

__all__ = [
    "WorstCase",
    "ada_tsg_bound",
    "agrawal_goyal_bound",
    "anytime_bound",
    "bayes_regret",
    "expected_length",
    "expected_maximum",
    "expected_peak",
    "expected_regret",
    "expected_wait",
    "first_useful_horizon",
    "fpl_bound",
    "fpl_star_bound",
    "hannan_bound",
    "hedge_bound",
    "hu_zhang_bound",
    "hu_zhang_worst_case_bound",
    "lai_robbins_rate",
    "minimax_regret",
    "probabilities_over",
    "smoothing_bound",
    "tsg_best_epsilon",
    "tsg_bound",
    "worst_case",
]
