"""Samples that are the same in every run of the program."""

from rankeval.arrays.segments import Ints


def evenly(numbers: Ints, most: int) -> Ints:
    """At most so many, spread over the whole."""
    return numbers[:: -(-len(numbers) // most) or 1]
