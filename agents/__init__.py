"""Thompson-sampling and Follow-the-Perturbed-Leader agents, and their usual rivals.

Each is built as `Agent(env, seed=..., **parameters)` and driven by `act` and `update`.
"""

from ts_gym.rules.per_arm import IndexPolicy
from ts_gym_agents.ada_tsg import AdaTSG
from ts_gym_agents.bayes_ucb import BayesUCB
from ts_gym_agents.beta_ts import BetaTS, DiscountedTS
from ts_gym_agents.combinatorial_gaussian_ts import CombinatorialGaussianTS
from ts_gym_agents.combinatorial_ts import CombinatorialTS
from ts_gym_agents.epsilon_greedy import EpsilonGreedy
from ts_gym_agents.exp3 import Exp3
from ts_gym_agents.fpl import FPL, FPLStar
from ts_gym_agents.fpl_gr import FPLGR
from ts_gym_agents.ftl import FTL
from ts_gym_agents.gaussian_ts import GaussianTS
from ts_gym_agents.gittins import Gittins
from ts_gym_agents.hedge import AdaHedge, FixedShare, Hedge
from ts_gym_agents.kl_ucb import KLUCB
from ts_gym_agents.lazy import FLL, FLLStar
from ts_gym_agents.linear import LinTS, LinUCB
from ts_gym_agents.logistic import LogisticTS
from ts_gym_agents.minimax import Minimax
from ts_gym_agents.second_order import BOA, MLpol
from ts_gym_agents.student_ts import StudentTS
from ts_gym_agents.top_two_ts import TopTwoTS
from ts_gym_agents.tsallis_inf import TsallisINF
from ts_gym_agents.tsg import TSG
from ts_gym_agents.ucb import MOSS, UCB1, SlidingWindowUCB
from ts_gym_agents.uniform import Uniform

__all__ = [
    "BOA",
    "FLL",
    "FPL",
    "FPLGR",
    "FTL",
    "KLUCB",
    "MOSS",
    "TSG",
    "UCB1",
    "AdaHedge",
    "AdaTSG",
    "BayesUCB",
    "BetaTS",
    "CombinatorialGaussianTS",
    "CombinatorialTS",
    "DiscountedTS",
    "EpsilonGreedy",
    "Exp3",
    "FLLStar",
    "FPLStar",
    "FixedShare",
    "GaussianTS",
    "Gittins",
    "Hedge",
    "IndexPolicy",
    "LinTS",
    "LinUCB",
    "LogisticTS",
    "MLpol",
    "Minimax",
    "SlidingWindowUCB",
    "StudentTS",
    "TopTwoTS",
    "TsallisINF",
    "Uniform",
]
