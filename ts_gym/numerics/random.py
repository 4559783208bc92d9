"""Random numbers from SplitMix64 (Steele, Lea and Flood, 2014), used as a counter-based generator.

A number depends on its lane's key and its position alone, so a run is the same in any batch.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64
from numpy.typing import NDArray

from ts_gym.common.arrays import Floats
from ts_gym.engine import (
    Call,
    Kernel,
    aligned,
    compiled,
    flat,
    outlined,
    polynomial,
    smaller,
    viewer,
)
from ts_gym.numerics.maths import cos_quarter, log, log32, sin_quarter

Keys = NDArray[np.uint64]
GOLDEN = u64(0x9E3779B97F4A7C15)
LEAP = u64(int(GOLDEN) * 2**24 % 2**64)  # over 2^24 numbers
_SHIFTS = u64(30), u64(27), u64(31)
_FACTORS = u64(0xBF58476D1CE4E5B9), u64(0x94D049BB133111EB)
BLOCK = 256  # words made at a time: enough to vectorise for one lane, and few enough to stay cached


@compiled
def splitmix(z: Any) -> Any:
    z = (z ^ (z >> _SHIFTS[0])) * _FACTORS[0]
    z = (z ^ (z >> _SHIFTS[1])) * _FACTORS[1]
    return z ^ (z >> _SHIFTS[2])


def _first_states(keys: Keys, count: int) -> Keys:
    return np.arange(1, count + 1, dtype=u64)[:, None] * GOLDEN + keys


def uniforms(keys: Keys, count: int) -> Floats:
    """A (count, lanes) array uniform on (0, 1), for setting up an episode."""
    return ((splitmix(_first_states(keys, count)) >> u64(12)) + 0.5) * 2.0**-52


def normals(keys: Keys, count: int) -> Floats:
    """A (count, lanes) standard normal array, for setting up an episode."""
    from scipy.special import ndtri

    return ndtri(uniforms(keys, count))


class Generator(Kernel):
    """A source of random numbers, with a key for each lane."""

    scratch = ["_keys"]

    def __init__(self, keys: Keys) -> None:
        self._keys = keys

    @property
    def keys(self) -> Keys:
        return self._keys

    def reseeding(self) -> Call:
        """A call that sets an unused generator to what its `keys` then hold."""
        raise NotImplementedError

    @compiled
    def skip(self) -> None:
        """Move on to numbers that have not been used."""
        raise NotImplementedError


@compiled
def _count_on(states: Keys, keys: Keys, first: int) -> None:
    for row in range(len(states)):
        for lane in range(len(keys)):
            states[row, lane] = keys[lane] + u64(first + row) * GOLDEN


class Dice(Generator):
    """Numbers on demand, for lanes that need different amounts."""

    def __init__(self, keys: Keys) -> None:
        super().__init__(keys)
        self.counters = keys.copy()

    def reseeding(self) -> Call:
        return Call(_count_on, self.counters[None], self.keys, 0)

    @compiled
    def skip(self) -> None:
        for lane in range(len(self.counters)):
            self.counters[lane] += LEAP

    @compiled
    def uniform(self, lane: int) -> float:
        """Uniform on (0, 1), with 52 random bits."""
        self.counters[lane] += GOLDEN
        mantissa = splitmix(self.counters[lane]) >> u64(12)
        return u64(mantissa | u64(0x3FF << 52)).view(np.float64) - (1 - 2.0**-53)

    @compiled
    def fill(self, out: Floats) -> None:
        """A uniform number for each lane."""
        for lane in range(len(out)):
            out[lane] = self.uniform(lane)

    @compiled
    def below(self, lane: int, n: int) -> int:
        """Uniform on 0, ..., n - 1."""
        if n < 1:
            raise ValueError("Dice.below needs an n of at least 1")
        return smaller(int(self.uniform(lane) * n), n - 1)

    @outlined
    def normal(self, lane: int) -> float:
        """Marsaglia's polar method, in full precision."""
        x, square = 0.0, 1.0
        while square >= 1:
            x, y = 2 * self.uniform(lane) - 1, 2 * self.uniform(lane) - 1
            square = x * x + y * y
        return x * math.sqrt(-2 * log(square) / square)

    @outlined
    def gamma(self, lane: Any, shape: float, z: float = math.nan, u: float = math.nan) -> float:
        """Of scale 1, by Marsaglia and Tsang (2000), from any first normal z and uniform u.

        The candidate d (1 + y)^3, with d = shape - 1/3 and y = z / sqrt(9 d), is kept with chance
        exp(h), where h = 3 d (ln(1 + y) - y + y^2/2 - y^3/3) >= -(z y)^2 / (12 min(1, 1 + y)).
        """
        if not 0 < shape < math.inf:
            raise ValueError("the shape of a gamma or beta sample must be positive and finite")
        d = shape - 1 / 3 + (shape < 1)
        if z != z:
            z, u = self.normal(lane), self.uniform(lane)
        while True:
            y = z / math.sqrt(9 * d)
            if surely_kept(z, y, 1 - u):
                break
            if y > -1 and log(u) < 3 * d * (log(1 + y) - y + y * y * (1 / 2 - y * (1 / 3))):
                break
            z, u = self.normal(lane), self.uniform(lane)
        boost = self.uniform(lane) ** (1 / shape) if shape < 1 else 1.0
        return d * (1 + y) * (1 + y) * (1 + y) * boost

    @outlined
    def beta(self, lane: int, a: float, b: float) -> float:
        """G_a / (G_a + G_b), for gamma samples G. In logs, as small shapes underflow."""
        return 1 / (1 + math.exp(self._log_gamma(lane, b) - self._log_gamma(lane, a)))

    @compiled
    def _log_gamma(self, lane: int, shape: float) -> float:
        if 0 < shape < 1:
            return math.log(self.gamma(lane, shape + 1)) + math.log(self.uniform(lane)) / shape
        return math.log(self.gamma(lane, shape))


@compiled
def surely_kept(z: Any, y: Any, slack: Any) -> bool:
    """Whether `Dice.gamma` keeps a candidate on its lower bound alone, where slack = 1 - u."""
    return f32(12) * slack * smaller(f32(1), f32(1) + y) > (z * y) * (z * y)


class Stream(Generator):
    """A (width, lanes) array of numbers for each draw, made a block at a time in flat loops.

    Each half of a 64-bit word serves one draw, so draws come in pairs.
    """

    scratch = ["values", "loaded", "_starts"]
    dtype: type
    fill: Callable[..., None]

    def __init__(self, keys: Keys, width: int) -> None:
        super().__init__(keys)
        lanes = len(keys)
        self.depth = (BLOCK // (width * lanes)).bit_length()  # a block has 2^depth pairs of draws
        self.values = aligned(np.zeros((2, 1 << self.depth, width, lanes), self.dtype))
        self.drawn = aligned(np.array([0]))
        self.loaded = aligned(np.array([-1]))
        self._starts = aligned(_first_states(keys, width << self.depth))
        self.refill = Call(type(self).fill, self._starts, width << self.depth, self.values)

    def reseeding(self) -> Call:
        return Call(_count_on, self._starts, self.keys, 1)

    @compiled
    def skip(self) -> None:
        self.drawn[0] += 1

    @viewer
    def draw(self) -> NDArray[Any]:
        """The next (width, lanes) array, valid until another is asked for."""
        self.drawn[0] += 1
        return self.at(self.drawn[0] - 1)

    @viewer
    def at(self, position: int) -> NDArray[Any]:
        """The draw at this position, valid until the next one is asked for."""
        pair = position >> 1
        block = pair >> self.depth
        if block != self.loaded[0]:
            self.refill(block)
            self.loaded[0] = block
        return self.values[u64(position & 1), u64(pair - (block << self.depth))]


@compiled
def _to_uniform(word: Any) -> float:
    """From bits 20 to 51, as the mantissa of a number in [1, 2)."""
    return u64(word & u64(0xFFFFFFFF << 20) | u64(0x3FF << 52)).view(np.float64) - (1 - 2.0**-33)


class Uniforms(Stream):
    """Uniform on (0, 1), with 32 random bits."""

    dtype = np.float64

    @staticmethod
    @compiled
    def fill(starts: Keys, stride: int, values: Floats, block: int) -> None:
        start, first, second = flat(starts), flat(values[0]), flat(values[1])
        offset = u64(block * stride) * GOLDEN
        for i in range(len(start)):
            word = splitmix(start[i] + offset)
            first[i], second[i] = _to_uniform(word >> u64(12)), _to_uniform(word << u64(20))


@compiled
def _split_words(starts: Keys, stride: int, values: NDArray[f32], block: int) -> None:
    """Park the words' halves in `values`. Short loops run twice as fast as one long one."""
    start, high, low = flat(starts), flat(values[0]), flat(values[1])
    offset = u64(block * stride) * GOLDEN
    for i in range(len(start)):
        word = splitmix(start[i] + offset)
        high[i], low[i] = u32(word >> u64(32)).view(f32), u32(word).view(f32)


class Bits(Stream):
    """32 random bits, in the place of a float32."""

    dtype = np.float32
    fill = staticmethod(_split_words)


@compiled
def _signed(value: f32, bits: Any) -> f32:
    """`value`, negated if the lowest of the bits is set."""
    return u32(f32(value).view(u32) ^ u32(u32(bits) << u32(31))).view(f32)


class Normals(Stream):
    """Standard normal in float32, by Box and Muller's method. The tails reach 7.4."""

    dtype = np.float32

    @staticmethod
    @compiled
    def fill(starts: Keys, stride: int, values: NDArray[f32], block: int) -> None:
        _split_words(starts, stride, values, block)
        first, second = flat(values[0]), flat(values[1])
        for i in range(len(first)):  # a signed, squared radius from 39 + 1 bits
            high, low = f32(first[i]).view(u32), f32(second[i]).view(u32)
            fine = polynomial(f32(i32(low & u32(255))), (2.0**-39, 2.0**-40))
            uniform = polynomial(f32(i32(high >> u32(1))), (f32(2.0**-31), fine))
            first[i] = _signed(f32(-2) * log32(uniform), high)
        for i in range(len(first)):  # an angle on the right half circle, from the other 24
            radius = np.copysign(np.sqrt(abs(first[i])), first[i])
            angle = f32(i32(f32(second[i]).view(u32) | u32(255))) * f32(2.0**-31)
            first[i], second[i] = radius * cos_quarter(angle), radius * sin_quarter(angle)


class Laplaces(Stream):
    """Density exp(-|x|) / 2 in float32. The tails reach 22."""

    dtype = np.float32

    @staticmethod
    @compiled
    def fill(starts: Keys, stride: int, values: NDArray[f32], block: int) -> None:
        _split_words(starts, stride, values, block)
        numbers = flat(values)
        for i in range(len(numbers)):
            bits = f32(numbers[i]).view(u32)
            uniform = f32(i32(bits >> u32(1))) * f32(2.0**-31) + f32(2.0**-32)
            numbers[i] = _signed(log32(uniform), bits)
