"""The names of runs: short, and all different."""

import os
import re
from collections import Counter
from dataclasses import replace

from rankeval.io.compression import COMPRESSIONS
from rankeval.io.sources import Source, label_of

SUFFIXES = "|".join(compression.suffix for compression in COMPRESSIONS.values())
COMPRESSION_SUFFIX = re.compile(rf"(?<=[^/])\.({SUFFIXES})$", re.IGNORECASE)


def run_name(relative: str) -> str:
    return COMPRESSION_SUFFIX.sub("", label_of(relative).replace(os.sep, "/"))


def named_apart(sources: list[Source]) -> list[Source]:
    """Names that would collide keep more of their path, then their compression suffix, then get a number."""
    names = [source.name for source in sources]

    def clashing() -> list[int]:
        counts = Counter(names)
        return [index for index, name in enumerate(names) if counts[name] > 1]

    from_paths = [index for index in clashing() if not sources[index].is_named]
    paths = {index: sources[index].label.replace(os.sep, "/").strip("/").split("/") for index in from_paths}
    stems = {index: run_name("/".join(parts)) for index, parts in paths.items()}
    uses = Counter(stems.values())
    shares_stem = {index for index, stem in stems.items() if uses[stem] > 1}
    for index in shares_stem:
        names[index] = "/".join(paths[index][-1 - names[index].count("/") :])
    for _ in range(max(map(len, paths.values()), default=0)):
        rivals = Counter(name for name, _ in {(names[index], tuple(parts)) for index, parts in paths.items()})
        for index in set(clashing()) & paths.keys():
            parts = paths[index]
            kept = names[index].count("/") + 1
            is_one_file_twice = index in shares_stem and rivals[names[index]] == 1
            if kept < len(parts) and not is_one_file_twice:
                names[index] = f"{parts[-kept - 1]}/{names[index]}"
    taken: set[str] = set()
    for index, name in enumerate(names):
        number = 1
        while names[index] in taken:
            number += 1
            names[index] = f"{name} ({number})"
        taken.add(names[index])
    return [source if source.name == name else replace(source, name=name) for source, name in zip(sources, names)]
