"""An agent's look in plots. Its colour follows from its label alone, so it is the same in all."""

import colorsys
import hashlib
import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from ts_gym.plotting import DASHES

# Agents that often meet have colours far apart, and stand in a row so that their dashes differ.
# The first six colours are Okabe and Ito's.
NAMED = {
    "gaussian-ts": "#0072B2",
    "beta-ts": "#D55E00",
    "ucb1": "#009E73",
    "epsilon-greedy": "#CC79A7",
    "kl-ucb": "#E69F00",
    "moss": "#56B4E9",
    "bayes-ucb": "#553399",
    "student-ts": "#AA7700",
    "discounted-ts": "#999933",
    "sw-ucb": "#882255",
    "tsg": "#004488",
    "fpl": "#EE7733",
    "ftl": "#117733",
    "hedge": "#AA4499",
    "adahedge": "#33BBBB",
    "fixed-share": "#BB9955",
    "mlpol": "#DD5599",
    "boa": "#446611",
    "fpl-star": "#CC3311",
    "fll": "#8877DD",
    "fll-star": "#77AA22",
    "lin-ts": "#EE3377",
    "lin-ucb": "#8C510A",
    "logistic-ts": "#2288AA",
    "exp3": "#6622CC",
    "tsallis-inf": "#225555",
    "comb-ts": "#3366FF",
    "fpl-gr": "#AA1122",
    "uniform": "#808080",
    "ada-tsg": "#BB0055",
    "comb-gaussian-ts": "#00AA55",
    "gittins": "#222222",
    "minimax": "#332211",
    "ppo": "#DD2222",
    "a2c": "#11AADD",
    "dqn": "#99AA00",
    "recurrent-ppo": "#BB33DD",
    "top-two-ts": "#007766",
    "auto": "#000000",
    "average": "#888888",
}
_PLACES = {name: place for place, name in enumerate(NAMED)}
MARKERS = ("", "s", "^", "D", "v", "x", "*")
ALIKE = 0.3  # colours nearer than this, in red, green and blue from 0 to 1, need other lines


def _number_of(label: str) -> int:
    """Unlike `hash`, it is the same in every process."""
    digest = hashlib.sha256(label.encode(errors="backslashreplace")).digest()
    return int.from_bytes(digest[:8])


def colour_of(label: str) -> str:
    if label in NAMED:
        return NAMED[label]
    shade, hue = divmod(_number_of(label), 360)
    rgb = colorsys.hls_to_rgb(hue / 360, (0.3, 0.42, 0.56)[shade % 3], 0.75)
    brightness = 0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2]
    dimming = min(1, 0.6 / brightness)  # or yellows and greens would fade into the page
    return "#" + "".join(f"{round(255 * dimming * part):02X}" for part in rgb)


def _alike(first: str, second: str) -> bool:
    return math.dist(bytes.fromhex(first[1:]), bytes.fromhex(second[1:])) < 255 * ALIKE


def agent_styles(labels: Iterable[str]) -> dict[str, dict[str, Any]]:
    return line_styles({label: label for label in labels})


def line_styles(owners: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Each line in the colour of its owner. Lines of alike colours differ in dashes or markers."""
    taken: dict[str, tuple[str, tuple[str, Any]]] = {}
    # In an order of their own, so that the order of the agents changes nothing.
    for line in sorted(owners, key=lambda line: (_PLACES.get(line, len(NAMED)), line)):
        owner = owners[line]
        colour = colour_of(owner)
        usual = _PLACES.get(owner, _number_of(owner) >> 32) % len(DASHES)
        patterns = product(MARKERS, DASHES[usual:] + DASHES[:usual])
        rivals = [pattern for other, pattern in taken.values() if _alike(colour, other)]
        taken[line] = colour, min(patterns, key=rivals.count)
    return {
        line: {"color": colour, "linestyle": dashes, "marker": marker}
        for line, (colour, (marker, dashes)) in taken.items()
    }
