"""Tells what only lies among runs from what may be a submission, by a file's name and its first bytes."""

import json
import re
from collections import Counter
from collections.abc import Iterable

from rankeval.readers.layouts import MEASURE, is_report

NEVER_A_RUN = re.compile(
    r"\..*|~\$.*|__MACOSX|__pycache__|Icon\r|.*_\$folder\$|_SUCCESS|_(common_)?metadata|_(started|committed)_\d+"
    r"|(?i:thumbs\.db|desktop\.ini)"
)
SELDOM_A_RUN = re.compile(
    r"(readme|license|licence)(\.\w+)?|.*\.(md|py|sh|tex|ipynb|ya?ml|toml|ini|cfg|log|sha\d*|md5)|\w+sums",
    re.IGNORECASE,
)
RUN_SUFFIX = re.compile(r"\.(run|trec|res|txt|csv|tsv|jsonl?|parquet)(\.\w{2,3})?$", re.IGNORECASE)
SETTINGS = re.compile(r"(.*[\W_])?(param(eter)?s|config|args|settings|meta(data)?|stats|timings?)\.json", re.IGNORECASE)
OTHER_ARCHIVES = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"\x1f\x9d", b"\x5d\x00\x00", b"LZIP", b"PK\x05\x06")
OTHER_TABLES = (b"ARROW1", b"\xff\xff\xff\xff", b"\x80\x04\x95", b"\x80\x05\x95")

MOST_FRACTIONAL_GRADES = 10
RUN_LINE = re.compile(r"^\S+[ \t]+(Q0[ \t]+\S+[ \t]+\S*\d|\S+[ \t]+\S+[ \t]+\d+[ \t]+-?\d*\.\d\S*[ \t]+\S+\s*$)", re.M)
NESTED_JSON = re.compile(r'\s*\{\s*"(?!provenance")[^"]*"\s*:\s*\{\s*"[^"]*"\s*:\s*[-\d]')


def is_never_a_run(path: str) -> bool:
    return any(NEVER_A_RUN.fullmatch(part) for part in path.split("/") if part not in (".", ".."))


def is_stray_by_name(path: str, start: bytes) -> bool:
    """A run may have any name, so the name counts only if the content agrees."""
    name = path.split("/")[-1]
    text = _as_text(start)
    if SETTINGS.fullmatch(name):
        inner_keys = {tuple(re.findall(r'"([^"]*)"\s*:', inner)) for inner in re.findall(r"\{([^{}]*)\}", text)}
        return len(inner_keys) <= 1 and not any(re.search(r"\d{3}", key) for keys in inner_keys for key in keys)
    return bool(SELDOM_A_RUN.fullmatch(name)) and 2 * len(RUN_LINE.findall(text)) <= len(text.splitlines())


def are_measures(names: Iterable[str]) -> bool:
    """Whether most of the different names are those of measures."""
    distinct = set(names)
    return 2 * sum(bool(MEASURE.fullmatch(name)) for name in distinct) > len(distinct)


def may_be_a_run(label: str, start: bytes) -> bool:
    """For a file that cannot be read as one. If so, it is an error, since skipping it could lose a submission."""
    text = _as_text(start.lstrip(b"\0") if start.startswith(bytes(4)) else start)
    if start.startswith(OTHER_ARCHIVES) or RUN_LINE.search(text):
        return True
    if start.startswith(OTHER_TABLES) or "\0" in text:
        return start.startswith(OTHER_TABLES[:2]) or bool(RUN_SUFFIX.search(label))
    if re.match(r"\s*<(!doctype|html|\?xml)", text, re.IGNORECASE):  # A download that gave an error page.
        return bool(RUN_SUFFIX.search(label))
    return not text.lstrip().startswith(("{", "[")) and _lists_documents(text.splitlines()[:100])


def has_scores(start: bytes) -> bool:
    """Grades take few values, so many different fractions are a system's scores, whatever their column is called."""
    return len(set(re.findall(rb"(?<![\w.])\d+\.\d*[1-9](?![\w.])", start))) > MOST_FRACTIONAL_GRADES


def _as_text(start: bytes) -> str:
    return start.decode(json.detect_encoding(start), errors="replace")


def _lists_documents(lines: list[str]) -> bool:
    """Whether it is a table in which an early column repeats, like queries, and a later one varies, like documents."""
    rows = [re.split(r"\s*[\t,;|]\s*|\s+", line.strip(" \t|")) for line in lines if line.strip()]
    if any(is_report(row) for row in rows[:4]) or not rows:
        return False
    width = Counter(map(len, rows)).most_common(1)[0][0]
    regular = [row for row in rows if len(row) == width]
    columns = list(zip(*regular))
    if len(regular) < max(3, 0.8 * len(rows)) or any(map(are_measures, columns[:2])):
        return False
    repeats = [4 * sum(map(str.__eq__, column, column[1:], strict=False)) >= len(column) for column in columns]
    varies = [2 * len(set(column)) > len(column) and "." not in "".join(column[1:3]) for column in columns]
    return any(repeats[place] and any(varies[place + 1 : place + 3]) for place in range(min(2, width)))
