"""What `trec-eval -h` prints."""

from rankeval.measures import catalog
from rankeval.measures.names import measures_named
from rankeval.measures.trec_sets import TEXT_ROWS
from rankeval.trec_compat.flags import FLAGS


def usage(names: list[str]) -> str:
    lines = [
        "Usage: rankeval trec-eval [OPTIONS] QRELS RUN",
        "",
        "  Behave as trec_eval 10.0, with its exit statuses.",
        "",
        "Options:",
    ]
    for short, long, value, text in FLAGS:
        lines += [f"  {f'-{short}, ' if short else ''}--{long} {value}".rstrip(), f"        {text}."]
    measures = [
        measure for name in names if name.partition(".")[0] not in TEXT_ROWS for measure in measures_named(name)
    ]
    return "\n".join([*lines, "", *(catalog.describe(measure, 80) for measure in measures)])
