"""The loop of a run. `compare` plays many rounds of it at a time, and `step` one."""

from ts_gym.engine import Call, Kernel, Link, compiled
from ts_gym.games.game import Game


class Run(Kernel):
    """`choose` and `learn` are called with the number of rounds that have been reported."""

    def __init__(self, game: Game, choose: Link, learn: Link) -> None:
        self.choose = choose
        self.learn = learn
        self.step = Call(game.step)
        self.prepare = Call(game.prepare)
        self.timing = game.timing

    @compiled
    def play(self, start: int, stop: int) -> None:
        for t in range(start, stop):
            self.play_round(t)
            self.end_round(t)

    @compiled
    def play_round(self, t: int) -> None:
        self.choose(self.timing.reported(t))
        self.step(t)

    @compiled
    def end_round(self, t: int) -> None:
        self.timing.report(self.learn, t)
        self.prepare(t + 1)
