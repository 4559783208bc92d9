"""How to split a stake between five stocks each month, on the prices that come with matplotlib."""

import matplotlib.pyplot as plt
from matplotlib import cbook

import ts_gym
from ts_gym_agents import AdaTSG

path = cbook.get_sample_data("Stocks.csv", asfileobj=False)
answer = ts_gym.data.analyse(
    path,
    values="prices",
    columns=["IBM", "AAPL", "MSFT", "XRX", "ADBE"],
)
print(answer.sheet.summary())
print(
    f"The best stock in hindsight is {answer.best_column}: {answer.best_total:.0f} times the stake"
)
print(answer.table().to_string())
answer.plot_trust()
plt.savefig("own_data.png", dpi=100)

# A learner that holds one stock at a time: it is fed month by month, and lives in a file.
returns = answer.sheet.rewards
agent = AdaTSG(ts_gym.Problem(returns.shape[1]), seed=0)
for month in returns.to_numpy():
    held = agent.act()
    agent.update(held, month[held], month)
agent.save("investor.agent")

tomorrow = ts_gym.load_agent("investor.agent")
print("Next month's chances:", tomorrow.probabilities().round(2))
print("Next month, hold", returns.columns[tomorrow.act()])
