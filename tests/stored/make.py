"""Save agents, a comparison and a study with the installed version, for later ones to open.

    python tests/stored/make.py

Run it once for each release that changes a format. What is already stored never changes.
"""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np

import ts_gym
from ts_gym import decisions, registry

STUDY = {
    "runs": 4,
    "problems": [
        {"env": "BernoulliBandit-v0", "options": {"n_arms": 3}, "sweep": {"horizon": [10, 20]}}
    ],
    "agents": [{"agent": "epsilon-greedy"}, {"agent": "ucb1", "sweep": {"alpha": [1, 2]}}],
}


def agents():
    """Each file's name, with its agent and what that agent is built on."""
    experts = ts_gym.Problem(3, horizon=60, reward_range=(0, 1))
    features = [[1, 0], [0.6, 0.8], [0, 1]]
    linear = ts_gym.Problem(3, "bandit", 60, noise=0.5, features=features)
    changing = ts_gym.Problem(3, "bandit", 60, noise=0.5, n_features=2, features_change=True)
    paths = ts_gym.Problem(decisions.Paths.grid(2, 3), horizon=60, reward_range=(0, 1))
    usual = {name: (name, linear if "lin-" in name else experts) for name in registry.BUILT_IN}
    contextual = ts_gym.Problem(3, "bandit", 60, (0, 1), n_context=2)
    return usual | {
        "logistic-ts": ("logistic-ts", contextual),
        "minimax": ("minimax", ts_gym.Problem(2, horizon=60, reward_range=(0, 1))),
        "lin-ts-context": ("lin-ts", contextual),
        "comb-ts-paths": ("comb-ts", paths),
        "tsg-adaptive": ("tsg(epsilon=adaptive)", experts),
        "tsg-anytime": ("tsg(epsilon=anytime)", experts),
        "tsg-paths": ("tsg", paths),
        "ftl-paths": ("ftl", paths),
        "fpl-gr-paths": ("fpl-gr", paths),
        "fpl-hannan": ("fpl(delta=auto)", experts),
        "hedge-anytime": ("hedge(eta=anytime)", experts),
        "gaussian-ts-prior": ("gaussian-ts(prior_mean=0.5)", experts),
        "lin-ts-changing": ("lin-ts(regularization=2)", changing),
        "epsilon-greedy-wide": ("epsilon-greedy", ts_gym.Problem(30, "bandit", 60, (0, 1))),
        "beta-ts-batched": ("beta-ts", gym.make_vec("BernoulliBandit-v0", 2, n_arms=3)),
    }


def play(agent, rounds):
    """The agent's actions, on rewards and features that depend on the round alone."""
    problem, actions = agent.problem, []
    for t in rounds:
        rewards = (t * np.arange(2, 2 + problem.decisions.n) + 1) % 7 / 6
        features = np.cos(t + np.arange(6.0)).reshape(3, 2) if problem.features_change else None
        action = agent.act(np.cos([t, 2 * t]) if problem.n_context else features)
        reward = rewards[action] if problem.decisions.size else rewards @ (action > 0)
        agent.update(action, reward, None if problem.feedback == "bandit" else rewards)
        actions.append(np.asarray(action).astype(int).tolist())
    return actions


def contents(results):
    return {
        "title": results.title,
        "rounds": results.rounds.tolist(),
        "seeds": results.seeds.tolist(),
        "table": results.table().to_csv(lineterminator="\n"),
        "regret": {label: results.regret(label).tolist() for label in results.labels},
        "pulls": {label: results.pulls(label).tolist() for label in results.labels},
    }


def main():
    folder = Path(__file__).parent / ts_gym.__version__
    (folder / "agents").mkdir(parents=True)
    expected = {"agents": {}}
    for file, (name, problem) in agents().items():
        agent = ts_gym.make_agent(name, problem, seed=7)
        play(agent, range(15))
        agent.save(folder / "agents" / f"{file}.agent")
        expected["agents"][file] = {
            "parameters": agent.parameters,
            "uses_range": agent.uses_range,
            "actions": play(agent, range(15, 55)),
        }

    env = gym.make("LinearExperts-v0", n_experts=3, horizon=12)
    results = ts_gym.compare(env, ["tsg", "ftl"], runs=4)
    results.save(folder / "comparison")
    expected["comparison"] = contents(results)

    study = ts_gym.run_study(STUDY, folder / "study", report=False)
    expected["study"] = {label: contents(part) for label, part in study.problems.items()}
    for lock in folder.glob("*/.lock"):
        lock.unlink()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
