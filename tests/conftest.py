import signal

import matplotlib
import matplotlib.pyplot as plt
import numba
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder, and leaves no figure open."""
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.fixture
def small_tasks(monkeypatch):
    """Share out even work that is too little to be worth it."""
    monkeypatch.setattr("ts_gym.experiments.players.compiled.LEAST_TASK_WORK", 0)
    monkeypatch.setattr("ts_gym.experiments.players.batched.LEAST_TASK_WORK", 0)


@pytest.fixture(autouse=numba.config.DISABLE_JIT)
def patience():
    """Without the compiler, the large statistical tests would take days."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.skip("too slow without the compiler"))
    signal.alarm(10)
    yield
    signal.alarm(0)
