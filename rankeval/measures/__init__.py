"""Every measure, by family. Importing a family registers its measures."""

from rankeval.measures import diversity, gain, incomplete, precision, preferences, sets, similarity, stopping

FAMILIES = (precision, gain, stopping, incomplete, sets, diversity, preferences, similarity)
