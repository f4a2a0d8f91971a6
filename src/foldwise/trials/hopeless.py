"""When a learning curve shows that a candidate cannot catch up."""

from collections.abc import Sequence

_SHORTEST_CURVE = 6
# Learning curves flatten, so their recent slope is already generous. A decaying rate can still beat it.
_OPTIMISM = 2.0


def hopeless(losses: Sequence[float], steps_left: float, bar: float) -> bool:
    """Whether it would miss the `bar` even at twice the slope of its latter half."""
    if len(losses) < _SHORTEST_CURVE:
        return False
    half, least = len(losses) // 2, min(losses)
    slope = (min(losses[:half]) - least) / (len(losses) - half)
    return least - _OPTIMISM * slope * steps_left > bar
