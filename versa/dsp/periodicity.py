"""Whether a signal repeats at the pitch that a tracker reported for it."""

import numpy as np

from versa.io.audio import Samples

_WINDOW_S = 0.025
_MAX_FRAMES = 100


def aperiodicity(samples: Samples, rate: int, f0_hz: Samples, hop_s: float) -> float:
    """YIN's normalised difference at each voiced frame's period, averaged by the frames' power.

    It is 0 for a periodic signal and about 1 for noise (de Cheveigné and Kawahara 2002).
    Without a voiced frame it is 0.
    """
    voiced, window = np.flatnonzero(f0_hz > 0), round(_WINDOW_S * rate)
    values, powers = [], []
    for frame in voiced[:: len(voiced) // _MAX_FRAMES + 1]:
        period = round(rate / f0_hz[frame])
        start = round(frame * hop_s * rate) - (window + period) // 2
        start = max(0, min(start, len(samples) - window - period))
        piece = samples[start : start + window + period]
        if period and len(piece) == window + period and np.ptp(piece):
            piece = piece - piece.mean()
            energy = np.cumsum(piece**2)
            products = np.correlate(piece[1:], piece[:window])
            differences = energy[window - 1] + energy[window:] - energy[:-window] - 2 * products
            values.append(differences[-1] / differences.mean())
            powers.append(piece.var())
    return float(np.average(values, weights=powers)) if values else 0.0
