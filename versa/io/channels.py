"""Setting the channels of an item's signals against one another."""

from collections.abc import Mapping

from versa.errors import CannotScore
from versa.io.audio import Clip, Waveform, is_silent


def matched_channels(
    signals: Mapping[str, Waveform],
) -> tuple[list[dict[str, Clip] | None], list[str]]:
    """For each channel, every signal's clip, or None if the channel is unused; and notes.

    A mono signal goes with every channel. A channel is unused if it is silent in all the signals
    that have several channels.

    Raises:
        CannotScore: Two signals have several channels, but not equally many.
    """
    counts = {name: signal.channel_count for name, signal in signals.items()}
    count = max(counts.values())
    if set(counts.values()) - {1, count}:
        listed = " and ".join(f"{number} in `{name}`" for name, number in counts.items())
        raise CannotScore(f"the channels do not pair up: {listed}", code="invalid_audio")
    channels = [{name: s.channel(at) for name, s in signals.items()} for at in range(count)]
    if count == 1:
        return [*channels], []
    notes = []
    if mono := [f"`{name}`" for name, number in counts.items() if number < count]:
        notes.append(f"{' and '.join(mono)} is mono, and was set against each of {count} channels")
    unused = [
        at
        for at, clips in enumerate(channels)
        if all(is_silent(clip.samples) for name, clip in clips.items() if counts[name] > 1)
    ]
    if len(unused) in (0, count):
        return [*channels], notes
    notes.append("left out as silent: " + ", ".join(f"channel {at}" for at in unused))
    return [None if at in unused else clips for at, clips in enumerate(channels)], notes
