"""Policies that score every arm with one small network, so that what it learns holds for all."""

from typing import Any

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from ts_gym.rl.layout import Layout

WIDTH = 16
WIDE = 64
GAIN = 4.0  # so that small weights can be decisive
UNAVAILABLE = -1e8  # a score, finite so that the entropy is


class Standardiser(nn.Module):
    """Centres and scales each column by all that training has seen, since contexts come raw."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.count = nn.Buffer(torch.zeros(1, dtype=torch.float64))
        self.mean = nn.Buffer(torch.zeros(columns, dtype=torch.float64))
        self.squares = nn.Buffer(torch.zeros(columns, dtype=torch.float64))

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows.double()
        if self.training:
            before = rows - self.mean
            self.count += len(rows)
            self.mean += before.sum(0) / self.count
            self.squares += (before * (rows - self.mean)).sum(0)
        spread = (self.squares / self.count.clamp(min=1)).sqrt()
        return torch.where(spread > 0, (rows - self.mean) / spread, 0).clamp(-5, 5).float()


class Scores(nn.Module):
    """An arm's score comes from its own numbers and the time left. A context adds to each."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        self.shared = nn.Sequential(
            nn.Linear(layout.blocks + 2, WIDTH),
            nn.SiLU(),  # tanh saturates on greedy play, before the worth of doubt is learned
            nn.Linear(WIDTH, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, 1),
        )
        if layout.n_context:
            self.by_context = _context_network(layout.n_context, layout.n_arms)

    def forward(self, observations: Tensor, layout: Layout | None = None) -> Tensor:
        """`layout` is for observations of another problem than the one that it learned on."""
        layout = layout._replace(horizon=self.layout.horizon) if layout else self.layout
        scores = self.shared(layout.arms(observations))[..., 0]
        if layout.n_context:
            scores = scores / GAIN + self.by_context(observations[:, : layout.n_context])
        scores = GAIN * scores
        if layout.masked:
            return scores.masked_fill(~layout.mask(observations), UNAVAILABLE)
        return scores


def _context_network(n_context: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        Standardiser(n_context), nn.Linear(n_context, WIDE), nn.ReLU(), nn.Linear(WIDE, outputs)
    )


class Worth(nn.Module):
    """Features for the value of a state, which grow with the rounds that it can look ahead."""

    def __init__(self, layout: Layout, lookahead: float) -> None:
        super().__init__()
        self.layout = layout
        self.lookahead = lookahead
        self.of_arm = nn.Sequential(nn.Linear(layout.blocks + 2, WIDTH), nn.ReLU())
        self.of_all = nn.Sequential(
            nn.Linear(2 * WIDTH, WIDE), nn.ReLU(), nn.Linear(WIDE, WIDE), nn.ReLU()
        )
        if layout.n_context:
            self.by_context = _context_network(layout.n_context, WIDE)

    def forward(self, observations: Tensor) -> Tensor:
        layout = self.layout
        arms = self.of_arm(layout.arms(observations))
        rounds = (observations[:, -1:] * layout.horizon).clamp(max=self.lookahead)
        features = self.of_all(torch.cat([arms.mean(1), arms.amax(1)], 1))
        features = features * rounds / min(self.lookahead, 10)
        if layout.n_context:
            return features + self.by_context(observations[:, : layout.n_context])
        return features


class _ActorAndCritic(nn.Module):
    """What SB3 calls an MLP extractor."""

    def __init__(self, layout: Layout, lookahead: float) -> None:
        super().__init__()
        self.latent_dim_pi, self.latent_dim_vf = layout.n_arms, WIDE
        self.forward_actor = Scores(layout)
        self.forward_critic = Worth(layout, lookahead)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)


class SharedPolicy(ActorCriticPolicy):
    """For PPO and A2C. The scores are the logits.

    Args:
        layout: A `Layout`, or its fields.
        lookahead: How many rounds count towards a value: the horizon, or less with a discount.
    """

    def __init__(self, *arguments: Any, layout: Any, lookahead: float, **options: Any) -> None:
        self.layout = Layout(*layout)
        self.lookahead = lookahead
        super().__init__(*arguments, **{**options, "ortho_init": False})

    @property
    def scores(self) -> Scores:
        return self.mlp_extractor.forward_actor

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor: Any = _ActorAndCritic(self.layout, self.lookahead)

    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        self.action_net = nn.Identity()
        options: Any = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        ours = {"layout": tuple(self.layout), "lookahead": self.lookahead}
        return super()._get_constructor_parameters() | ours


class _ActionValues(nn.Module):
    """The value of the state, and each arm's advantage."""

    def __init__(self, layout: Layout, lookahead: float) -> None:
        super().__init__()
        self.scores = Scores(layout)
        self.value = nn.Sequential(Worth(layout, lookahead), nn.Linear(WIDE, 1))

    def forward(self, observations: Tensor) -> Tensor:
        return self.value(observations) + self.scores(observations) / GAIN


class SharedQPolicy(DQNPolicy):
    """The same for DQN."""

    def __init__(self, *arguments: Any, layout: Any, lookahead: float, **options: Any) -> None:
        self.layout = Layout(*layout)
        self.lookahead = lookahead
        super().__init__(*arguments, **options)

    @property
    def scores(self) -> Any:
        return self.q_net.q_net.scores

    def make_q_net(self) -> Any:
        network: Any = super().make_q_net()
        network.q_net = _ActionValues(self.layout, self.lookahead)
        return network

    def _get_constructor_parameters(self) -> dict[str, Any]:
        ours = {"layout": tuple(self.layout), "lookahead": self.lookahead}
        return super()._get_constructor_parameters() | ours
