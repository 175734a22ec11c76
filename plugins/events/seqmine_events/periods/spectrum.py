"""Periods that keep to the clock, as peaks of the periodogram |Σ exp(2πi·f·t)|².

Frequencies are counted in cycles over the whole span, so independent ones lie 1 apart.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from seqmine_events.times import HOUR, UNITS

MIN_CYCLES = 4  # With fewer cycles, a period can't be told from a trend or a few bursts.
_PADDING = 4  # points per independent frequency, so that a peak loses at most 5% of its power
_BINS_PER_EVENT = 8  # resolves periods down to a quarter of the mean gap
_MAX_BINS = 2**19  # bounds the transform's time and memory
_CANDIDATES = 48  # peaks that are tested; each test sorts the power around it
_NEIGHBOURS = 150  # on each side of a peak; the median of 300 is within about 8%
_DIVISORS = range(2, 8)  # up to 7, so that a day can point to the week
# One beat's neighbouring harmonics are about equally high, so a rhythm of its own needs a multiple
# of their power.
_STANDS_OUT = 3.0


class Peak(NamedTuple):
    cycles: float
    power: float
    noise: float  # the mean power around it
    p_value: float


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The periodogram of `n` times, counted in `n_bins` bins, at `fine` points per cycle."""

    power: np.ndarray
    fine: float
    n: int
    n_bins: int
    width: float

    @classmethod
    def of(cls, time: np.ndarray, step: float) -> Spectrum:
        """From times that start at 0 and don't all coincide."""
        width = float(time.max()) / min(max(_BINS_PER_EVENT * len(time), 256), _MAX_BINS - 2)
        if step:  # Bins of unequal numbers of grid points would have a rhythm of their own.
            width = step * np.ceil(width / step)
        counts = np.bincount(((time + step / 2) / width).astype(np.int64))
        size = _PADDING << (len(counts) - 1).bit_length()
        transform = np.fft.rfft((counts - counts.mean()).astype(np.float32), size)
        return cls(np.abs(transform) ** 2, size / len(counts), len(time), len(counts), width)

    @property
    def span(self) -> float:
        return self.n_bins * self.width

    def at(self, cycles: np.ndarray) -> np.ndarray:
        """The power at the nearest points. It is mirrored at half of the number of bins."""
        folded = np.minimum(cycles % self.n_bins, -cycles % self.n_bins)
        return self.power[np.rint(folded * self.fine).astype(np.int64)]

    def peaks(self, alpha: float, min_strength: float) -> list[Peak]:
        """The significant peaks, after a correction for the frequencies that were tried."""
        least = self.n * max(-np.log(alpha), min_strength**2 * self.n)
        # Frequency k gets the share 1 / (k ln n_bins) of alpha, so each octave gets the same.
        trials = _PADDING * np.log(self.n_bins)
        tested = (self._tested(index, trials * index / self.fine) for index in self._tops(least))
        found = [peak for peak in tested if peak.p_value < alpha]
        if not found:
            return []
        # A weak fundamental needs less evidence once a harmonic points to it.
        harmonics = {min(found).cycles, max(found, key=lambda peak: peak.power).cycles}
        for cycles, divisor in product(sorted(harmonics), _DIVISORS):
            index = round(cycles / divisor * self.fine)
            if index >= MIN_CYCLES * self.fine and self.power[index] > least:
                index += int(self.power[index - 1 : index + 2].argmax()) - 1
                below = self._tested(index, _PADDING * 2 * len(_DIVISORS))
                if below.p_value < alpha and all(abs(below.cycles - p.cycles) > 1 for p in found):
                    found.append(below)
        return found

    def _tops(self, least: float) -> np.ndarray:
        """The local maxima that rise most above the median of their half octave."""
        power = np.append(self.power, self.power[-2])
        tops = np.flatnonzero(self.power > least)
        tops = tops[tops >= (MIN_CYCLES - 0.5) * self.fine]
        tops = tops[(power[tops] >= power[tops - 1]) & (power[tops] > power[tops + 1])]
        close = np.flatnonzero(np.diff(tops) < 1.6 * self.fine)  # side lobes are 1.43 away
        tops = np.delete(tops, close + (power[tops[close]] > power[tops[close + 1]]))
        if len(tops) <= _CANDIDATES:
            return tops
        band, background = np.floor(2 * np.log2(tops)), np.empty(len(tops))
        for number in np.unique(band):
            first, stop = int(2 ** (number / 2)), int(2 ** ((number + 1) / 2)) + 1
            background[band == number] = np.median(power[first : stop : 1 + first // 1000])
        rise = power[tops] / np.maximum(background, self.n)
        # The harmonics of sharp beats are all about as high, so the slower ones are favoured.
        return tops[np.argsort(-rise / np.log(tops), kind="stable")[:_CANDIDATES]]

    def _tested(self, index: int, trials: float) -> Peak:
        """Test a peak against random times, and against the median power on both of its sides.

        Bursts and trends raise the power of whole bands, which the second test allows for. For m
        exponential variables and their h-th smallest y, P(x > z·y) = Π(i < h) (m-i) / (m-i+z).
        """
        cycles, power = self._summit(index), float(self.power[index])
        distances = np.arange(2, max(min(int(cycles), _NEIGHBOURS), 4))
        around = np.sort(self.at(np.concatenate([cycles - distances, cycles + distances])))
        median = max(float(around[len(distances)]), 1e-12 * power)
        remaining = np.arange(len(around), len(distances) - 1, -1)
        log_p = max(-np.log1p(power / median / remaining).sum(), -power / self.n)
        return Peak(cycles, power, median / np.log(2), min(1.0, trials * np.exp(log_p)))

    def _summit(self, index: int) -> float:
        """The top of the parabola through three points."""
        if index + 1 == len(self.power):
            return index / self.fine
        left, middle, right = np.sqrt(self.power[index - 1 : index + 2].astype(float))
        bend = 2 * (2 * middle - left - right)
        return float(index + (np.clip((right - left) / bend, -1, 1) if bend > 0 else 0)) / self.fine


def rhythms(spectrum: Spectrum, peaks: list[Peak]) -> list[Peak]:
    """The peaks that are no harmonic, side lobe, side band or alias of another."""
    peaks = [peak for peak in sorted(peaks) if not any(_is_lobe(peak, other) for other in peaks)]
    kept: list[Peak] = []
    for peak in peaks:
        bases = [base for base in kept if _is_multiple(peak.cycles, base.cycles)]
        if bases:
            own = _stands_out(spectrum, peak, bases[-1])
        else:
            own = not any(_is_band(peak, other) for other in peaks)
        if own:
            kept.append(peak)
    return [peak for peak in kept if not any(_is_alias(spectrum, peak, other) for other in kept)]


def _is_multiple(cycles: float, base: float) -> bool:
    times = round(cycles / base)
    return times > 0 and abs(cycles - times * base) < 0.5 + 0.1 * times


def _is_lobe(peak: Peak, other: Peak) -> bool:
    """A peak leaks 1 / (π·d)² of its power to the distance d, and more if it comes and goes."""
    distance = abs(peak.cycles - other.cycles)
    return peak.power < other.power and peak.power * distance**2 < 4 * other.power


def _is_band(peak: Peak, other: Peak) -> bool:
    """A daily rhythm whose shape changes with the weekday has weak peaks at 6/7, 8/7, … a day."""
    shares = (other.cycles / divisor for divisor in _DIVISORS)
    if other.power < 3 * peak.power or _is_multiple(other.cycles, peak.cycles):
        return False
    return any(
        (times := round(peak.cycles / share)) > 1 and abs(peak.cycles - times * share) < 0.5
        for share in shares
    )


def _stands_out(spectrum: Spectrum, peak: Peak, base: Peak) -> bool:
    """Whether a harmonic is a rhythm of its own, as the day is within the week."""
    below = np.arange(1, max(round(peak.cycles / base.cycles) - 1, 2))
    others = spectrum.at(peak.cycles - base.cycles * np.append(below, -1))
    return bool(peak.power > max(_STANDS_OUT * others.max(), base.power / 10))


def _is_alias(spectrum: Spectrum, peak: Peak, other: Peak) -> bool:
    """Counting in bins mirrors a rhythm's high harmonics at multiples of the bins' frequency."""
    mirrors = spectrum.n_bins * np.arange(1, 5)
    images = np.concatenate([mirrors - peak.cycles, mirrors + peak.cycles])
    times = np.rint(images / other.cycles)
    near = np.abs(images - times * other.cycles) < 0.3 + 0.02 * times
    # A bin's width damps a frequency by sinc, and no harmonic is much above the first.
    possible = peak.power < 2 * other.power * (np.sinc(images / spectrum.n_bins) ** 2 + 0.01)
    return other.power > peak.power and bool((near & possible).any())


def power_at(time: np.ndarray, period: float) -> float:
    angle = (time / period % 1 * (2 * np.pi)).astype(np.float32)
    return float(np.cos(angle).sum(dtype=float) ** 2 + np.sin(angle).sum(dtype=float) ** 2)


def period_of(peak: Peak, spectrum: Spectrum, time: np.ndarray, dated: bool) -> float:
    """The roundest period that fits the times about as well as the peak's own."""
    period = spectrum.span / peak.cycles
    best = power_at(time, period)
    for rounded in round_lengths(period, dated):
        loss = 4.5 * peak.noise  # three standard errors
        if dated and rounded % HOUR == 0:  # A phase that drifts with the seasons moves the peak.
            loss = max(loss, 0.3 * best * (1 - best / len(time) ** 2))
        is_near = abs(spectrum.span / rounded - peak.cycles) < 0.5
        if is_near and power_at(time, rounded) >= best - loss:
            return rounded
    return period


def round_lengths(length: float, dated: bool) -> Iterator[float]:
    """Ever closer roundings: to whole weeks, days, … for dates, and then to more digits."""
    if dated:
        yield from (float(u * round(length / u)) for u in UNITS.values() if length > u / 2)
    yield from (float(f"{length:.{digits}g}") for digits in range(1, 9))
