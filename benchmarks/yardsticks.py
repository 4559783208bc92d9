"""What a capable researcher writes by hand. Every speed figure is a ratio to one of these.

Each plays `runs` runs on one core, with NumPy's generator, and returns the mean regret.
"""

import gymnasium as gym
import numpy as np
from numba import njit

# Bernoulli bandits: (rng, means, runs, horizon).


@njit
def gaussian_ts(rng, means, runs, horizon):
    total, n = 0.0, len(means)
    for _ in range(runs):
        pulls, spread = np.ones(n), np.ones(n)
        average = (rng.random(n) < means).astype(np.float64)
        for _ in range(n, horizon):
            top, arm = -np.inf, 0
            for k in range(n):
                theta = average[k] + spread[k] * rng.standard_normal()
                if theta > top:
                    top, arm = theta, k
            pulls[arm] += 1
            average[arm] += ((rng.random() < means[arm]) - average[arm]) / pulls[arm]
            spread[arm] = 1 / np.sqrt(pulls[arm])
        total += (pulls * (means.max() - means)).sum()
    return total / runs


@njit
def beta_ts(rng, means, runs, horizon, gamma=1.0):
    total, n, best = 0.0, len(means), means.max()
    for _ in range(runs):
        wins, losses = np.zeros(n), np.zeros(n)
        for _ in range(horizon):
            top, arm = -np.inf, 0
            for k in range(n):
                theta = rng.beta(1 + wins[k], 1 + losses[k])
                if theta > top:
                    top, arm = theta, k
            if gamma < 1:
                wins *= gamma
                losses *= gamma
            won = rng.random() < means[arm]
            wins[arm] += won
            losses[arm] += 1 - won
            total += best - means[arm]
    return total / runs


def discounted_ts(rng, means, runs, horizon):
    return beta_ts(rng, means, runs, horizon, 1 - 0.25 / np.sqrt(horizon))


def index_loop(index):
    """The loop of an index policy. Ties go to the first arm, which is quicker than ours."""
    index = njit(index, inline="always")

    @njit
    def loop(rng, means, runs, horizon, window=0, epsilon=0.0):
        total, n, best = 0.0, len(means), means.max()
        for _ in range(runs):
            pulls, wins = np.zeros(n), np.zeros(n)
            arms, rewards = np.zeros(window, np.int64), np.zeros(window)
            for t in range(horizon):
                top, arm = -np.inf, 0
                if epsilon and rng.random() < epsilon:
                    arm = int(rng.random() * n)
                else:
                    log_t = np.log(min(t, window) if window else t) if not epsilon else 0.0
                    for k in range(n):
                        value = np.inf
                        if pulls[k]:
                            value = index(wins[k] / pulls[k], pulls[k], log_t, horizon / n)
                        if value > top:
                            top, arm = value, k
                won = rng.random() < means[arm]
                pulls[arm] += 1
                wins[arm] += won
                if window:
                    slot = t % window
                    if t >= window:
                        pulls[arms[slot]] -= 1
                        wins[arms[slot]] -= rewards[slot]
                    arms[slot], rewards[slot] = arm, won
                total += best - means[arm]
        return total / runs

    return loop


def _kl_index(p, pulls, log_t, _):
    low, high, level = p, 1.0, log_t / pulls
    p = min(max(p, 1e-12), 1 - 1e-12)
    for _step in range(16):
        q = (low + high) / 2
        q = min(q, 1 - 1e-13)
        if p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q)) > level:
            high = q
        else:
            low = q
    return low


ucb1 = index_loop(lambda mean, pulls, log_t, _: mean + np.sqrt(2 * log_t / pulls))
moss = index_loop(lambda mean, pulls, _, fair: mean + np.sqrt(max(0, np.log(fair / pulls)) / pulls))
kl_ucb = index_loop(_kl_index)
_windowed = index_loop(lambda mean, pulls, log_t, _: mean + np.sqrt(0.6 * log_t / pulls))
_greedy = index_loop(lambda mean, pulls, log_t, _: mean)


def sw_ucb(rng, means, runs, horizon):
    window = max(round(2 * np.sqrt(horizon * np.log(horizon))), 2 * len(means))
    return _windowed(rng, means, runs, horizon, window)


def epsilon_greedy(rng, means, runs, horizon):
    return _greedy(rng, means, runs, horizon, 0, 0.1)


@njit(inline="always")
def _pick(rng, chances):
    mark, arm = rng.random(), 0
    while arm < len(chances) - 1 and mark > chances[arm]:
        mark -= chances[arm]
        arm += 1
    return arm


@njit
def exp3(rng, means, runs, horizon):
    total, n, best = 0.0, len(means), means.max()
    gamma = min(1.0, np.sqrt(n * np.log(n) / ((np.e - 1) * horizon)))
    for _ in range(runs):
        weights, chances = np.ones(n), np.empty(n)
        for _ in range(horizon):
            share = (1 - gamma) / weights.sum()
            for k in range(n):
                chances[k] = share * weights[k] + gamma / n
            arm = _pick(rng, chances)
            weights[arm] *= np.exp(gamma * (rng.random() < means[arm]) / (chances[arm] * n))
            if weights[arm] > 1e100:
                weights /= 1e100
            total += best - means[arm]
    return total / runs


@njit
def tsallis_inf(rng, means, runs, horizon):
    total, n, best = 0.0, len(means), means.max()
    for _ in range(runs):
        losses, chances, x = np.zeros(n), np.empty(n), -np.sqrt(n)
        for t in range(1, horizon + 1):
            root = np.sqrt(t)
            while True:  # Newton's method, from the last round's x
                sums = cubes = 0.0
                for k in range(n):
                    share = root / (losses[k] - x)
                    chances[k] = share * share
                    sums += share * share
                    cubes += share * share * share
                if abs(sums - 1) < 1e-9:
                    break
                x -= root * (sums - 1) / (2 * cubes)
            arm = _pick(rng, chances)
            losses[arm] += (rng.random() >= means[arm]) / chances[arm]
            total += best - means[arm]
    return total / runs


# Linear bandits: (rng, features, theta, runs, horizon), with noise 0.5.


@njit(inline="always")
def _ridge_step(inverse, estimate, x, reward, gain):
    d, scale, error = len(x), 1.0, reward
    for i in range(d):
        gain[i] = 0.0
        for j in range(d):
            gain[i] += inverse[i, j] * x[j]
        scale += gain[i] * x[i]
        error -= estimate[i] * x[i]
    for i in range(d):
        estimate[i] += gain[i] * error / scale
        for j in range(d):
            inverse[i, j] -= gain[i] * gain[j] / scale


@njit
def lin_ucb(rng, features, theta, runs, horizon):
    (n, d), means, total = features.shape, (features * theta).sum(1), 0.0
    best = means.max()
    for _ in range(runs):
        inverse, estimate, gain = np.eye(d), np.zeros(d), np.zeros(d)
        for _ in range(horizon):
            top, arm = -np.inf, 0
            for k in range(n):
                value = variance = 0.0
                for i in range(d):
                    value += features[k, i] * estimate[i]
                    for j in range(d):
                        variance += features[k, i] * inverse[i, j] * features[k, j]
                value += 1.179 * np.sqrt(variance)
                if value > top:
                    top, arm = value, k
            _ridge_step(inverse, estimate, features[arm], means[arm] + 0.5 * rng.normal(), gain)
            total += best - means[arm]
    return total / runs


@njit
def lin_ts(rng, features, theta, runs, horizon):
    d, means, total = len(theta), (features * theta).sum(1), 0.0
    best = means.max()
    for _ in range(runs):
        inverse, estimate, gain = np.eye(d), np.zeros(d), np.zeros(d)
        for _ in range(horizon):
            draw = estimate + 0.5 * np.linalg.cholesky(inverse) @ rng.standard_normal(d)
            arm = (features @ draw).argmax()
            _ridge_step(inverse, estimate, features[arm], means[arm] + 0.5 * rng.normal(), gain)
            total += best - means[arm]
    return total / runs


# Full feedback on a fixed (horizon, coordinates) table: (rng, rewards, runs, epsilon).


@njit(inline="always")
def _sigma(t, epsilon):
    return np.sqrt((1 + (1 / t**2 if t else 0.0)) / epsilon)


def leader_loop(noise):
    noise = njit(noise, inline="always")

    @njit
    def loop(rng, rewards, runs, epsilon):
        (horizon, n), total = rewards.shape, 0.0
        for _ in range(runs):
            sums = np.zeros(n)
            for t in range(horizon):
                sigma, top, pick = _sigma(t, epsilon), -np.inf, 0
                for k in range(n):
                    score = sums[k] + noise(rng, sigma, epsilon)
                    if score > top:
                        top, pick = score, k
                    sums[k] += rewards[t, k]
                total -= rewards[t, pick]
            total += sums.max()
        return total / runs

    return loop


tsg = leader_loop(lambda rng, sigma, epsilon: sigma * rng.standard_normal())
fpl = leader_loop(lambda rng, sigma, epsilon: rng.random() / epsilon)


@njit
def tsg_top_k(rng, rewards, runs, epsilon, k):
    (horizon, n), total = rewards.shape, 0.0
    tops, picks = np.empty(k), np.empty(k, np.int64)
    for _ in range(runs):
        sums = np.zeros(n)
        for t in range(horizon):
            sigma = _sigma(t, epsilon)
            tops[:] = -np.inf
            for i in range(n):  # insertion into a short sorted list
                score, place = sums[i] + sigma * rng.standard_normal(), k - 1
                sums[i] += rewards[t, i]
                if score > tops[place]:
                    while place and score > tops[place - 1]:
                        tops[place], picks[place] = tops[place - 1], picks[place - 1]
                        place -= 1
                    tops[place], picks[place] = score, i
            for i in picks:
                total -= rewards[t, i]
        total += np.sort(sums)[-k:].sum()
    return total / runs


@njit
def tsg_paths(rng, rewards, runs, epsilon, tails, heads):
    """Nodes are numbered, and edges listed, so that every edge leads forward."""
    (horizon, n), total, last = rewards.shape, 0.0, heads.max()
    best, arrival = np.empty(last + 1), np.zeros(last + 1, np.int64)
    for _ in range(runs):
        sums = np.zeros(n)
        for t in range(horizon + 1):
            sigma = _sigma(t, epsilon) if t < horizon else 0.0
            best[:], best[0] = -np.inf, 0.0
            for e in range(n):
                score = best[tails[e]] + sums[e] + sigma * rng.standard_normal()
                if score > best[heads[e]]:
                    best[heads[e]], arrival[heads[e]] = score, e
            if t == horizon:
                total += best[last]
                break
            node = last
            while node:
                total -= rewards[t, arrival[node]]
                node = tails[arrival[node]]
            sums += rewards[t]
    return total / runs


# The step-by-step loop in NumPy.


class NumpyBandit(gym.Env):
    """A Bernoulli bandit that observes counts, means and time left, and reports regret."""

    def __init__(self, means, horizon):
        self.means, self.gaps, self.horizon = means, means.max() - means, horizon
        self.action_space = gym.spaces.Discrete(len(means))
        self.observation_space = gym.spaces.Box(0, 1, (2 * len(means) + 1,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pulls, self.wins = np.zeros((2, len(self.means)))
        self.t, self.regret = 0, 0.0
        return self.observe(), {}

    def step(self, action):
        reward = float(self.np_random.random() < self.means[action])
        self.pulls[action] += 1
        self.wins[action] += reward
        self.t += 1
        self.regret += self.gaps[action]
        return self.observe(), reward, self.t == self.horizon, False, {"regret": self.regret}

    def observe(self):
        shares, estimates = self.pulls / self.horizon, (self.wins + 1) / (self.pulls + 2)
        return np.concatenate((shares, estimates, [1 - self.t / self.horizon]), dtype=np.float32)


def numpy_loop(rng, means, runs, horizon):
    """Gaussian TS on `NumpyBandit`."""
    env, total, n = NumpyBandit(means, horizon), 0.0, len(means)
    for _ in range(runs):
        env.reset(seed=int(rng.integers(2**31)))
        pulls, wins = np.zeros(n), np.zeros(n)
        for t in range(horizon):
            arm = t
            if t >= n:
                arm = int((wins / pulls + rng.standard_normal(n) / np.sqrt(pulls)).argmax())
            _, reward, _, _, info = env.step(arm)
            pulls[arm] += 1
            wins[arm] += reward
        total += info["regret"]
    return total / runs


class NumpyTS:
    """Gaussian TS in NumPy over all runs at once, as a user's agent."""

    batched = True

    def __init__(self, env, seed):
        self.rng = np.random.default_rng(seed)
        self.pulls, self.wins = np.zeros((2, env.num_envs, env.single_action_space.n))
        self.rows = np.arange(env.num_envs)
        self.t = 0

    def act(self, observations):
        if self.t < self.pulls.shape[1]:
            return np.full(len(self.rows), self.t)
        noise = self.rng.standard_normal(self.pulls.shape)
        return (self.wins / self.pulls + noise / np.sqrt(self.pulls)).argmax(1)

    def update(self, arms, rewards, feedback):
        self.pulls[self.rows, arms] += 1
        self.wins[self.rows, arms] += rewards
        self.t += 1


def numpy_over_runs(rng, means, runs, horizon):
    """The same rule, with its own bandit inside the loop."""
    pulls = np.ones((runs, len(means)))
    wins = (rng.random(pulls.shape) < means).astype(float)
    rows = np.arange(runs)
    for _ in range(len(means), horizon):
        arms = (wins / pulls + rng.standard_normal(pulls.shape) / np.sqrt(pulls)).argmax(1)
        pulls[rows, arms] += 1
        wins[rows, arms] += rng.random(runs) < means[arms]
    return (pulls @ (means.max() - means)).mean()
