"""trec_eval's command line, as a function."""

from collections.abc import Sequence
from typing import Unpack

from rankeval import __version__
from rankeval.errors import Listener
from rankeval.options.running import ListenerOption
from rankeval.trec_compat.flags import parse_flags, split_flags, usage, version_for
from rankeval.workflows.signatures import public


@public
def trec_eval(arguments: Sequence[object], **options: Unpack[ListenerOption]) -> str:
    """What trec_eval prints on its standard output. An error carries trec_eval's exit `status`.

    Args:
        arguments: Its flags, the qrels and the run.

    Example:
        >>> import rankeval
        >>> rankeval.trec_eval(["-m", "map", "data/sample/qrels.txt", "data/sample/runs/bm25.txt"]).split()
        ['map', 'all', '0.3344']
    """
    listener = options.get("listener") or Listener()
    words = list(map(str, arguments))
    given, _ = split_flags(words)
    if "h" in given:
        return usage(given.get("m", []))
    if "v" in given:
        listener.status(f"trec_eval version {version_for(given).number}, as done by rankeval {__version__}")
        return ""
    flags = parse_flags(words)

    from rankeval.trec_compat.output import trec_eval_lines  # Help and wrong flags need no pandas.

    lines, problems = trec_eval_lines(flags)
    listener.problems(problems)
    return "".join(lines)
