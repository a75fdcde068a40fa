"""A search over whole numbers."""

from collections.abc import Callable


def least_integer(holds: Callable[[int], bool], most: int, least: int = 1) -> int | None:
    """The first integer in [least, most] where a monotone condition holds, in O(log) calls."""
    if most < least:
        return None
    low, high = least - 1, least
    while not holds(high):
        if high >= most:
            return None
        low, high = high, min(most, max(1, 2 * high))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
