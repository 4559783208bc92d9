"""Users' own tables: reading them, and answering in their terms."""

from ts_gym.data.analysis import analyse
from ts_gym.data.answer import Answer, BlendedAnswer
from ts_gym.tables.rewards import read_rewards, read_sheet
from ts_gym.tables.sheet import Sheet

__all__ = ["Answer", "BlendedAnswer", "Sheet", "analyse", "read_rewards", "read_sheet"]
