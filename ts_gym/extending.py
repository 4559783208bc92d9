"""What a compiled agent, decision set or adversary of your own is built from.

See docs/extending.md.
"""

from ts_gym.adversaries import Adversary, Stage
from ts_gym.common.checks import number, positive, whole
from ts_gym.decisions import DecisionSet, Geometry
from ts_gym.engine import compiled, flat, larger, smaller
from ts_gym.games.sources import ArmMeans
from ts_gym.numerics.argmax import Argmax
from ts_gym.numerics.maths import exp, log
from ts_gym.numerics.random import Dice, Laplaces, Normals, Uniforms
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.feedback import Feedback
from ts_gym.rules.agent import Agent
from ts_gym.rules.bandit_weights import LogWeights
from ts_gym.rules.per_arm import IndexPolicy
from ts_gym.rules.rule import LearnsFromChance, ReadsFeatures, Unsuitable
from ts_gym.rules.samplers import NormalSampler, Sampler
from ts_gym.rules.weights import Weights

__all__ = [
    "Adversary",
    "Agent",
    "Argmax",
    "ArmMeans",
    "DecisionSet",
    "Dice",
    "Feedback",
    "Geometry",
    "IndexPolicy",
    "KeyChain",
    "Laplaces",
    "LearnsFromChance",
    "LogWeights",
    "NormalSampler",
    "Normals",
    "ReadsFeatures",
    "Sampler",
    "Stage",
    "Uniforms",
    "Unsuitable",
    "Weights",
    "compiled",
    "exp",
    "flat",
    "larger",
    "log",
    "number",
    "positive",
    "smaller",
    "whole",
]
