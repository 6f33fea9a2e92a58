"""How files are read."""

from functools import partial
from typing import Annotated, Any, Literal, TypedDict

from rankeval.options.declaration import COUNT, TEXT, Option, Rule

TableFormat = Literal["csv", "json", "jsonl", "parquet", "xlsx"]
RunFormat = Literal["auto", "trec", "msmarco", "scores", "colbert", TableFormat]
QrelsFormat = Literal["auto", "trec", "beir", "ntcir", "prels", "prefs", TableFormat]


def _is_encoding(name: Any) -> bool:
    try:
        "a".encode(name)
    except (LookupError, TypeError):
        return False
    return True


ENCODING = Rule("a known encoding, such as cp1252 or utf-16", _is_encoding)

_reading = partial(Option, "Reading files", metavar="NAME")


class ReadingOptions(TypedDict, total=False):
    run_format: Annotated[RunFormat, _reading("The format of the runs", "auto")]
    qrels_format: Annotated[QrelsFormat, _reading("The format of the qrels", "auto")]
    encoding: Annotated[str | None, _reading("The encoding of files that declare none, if not UTF-8", rule=ENCODING)]
    subset: Annotated[str | None, _reading("The subset, split or sheet to read, if a file has several", rule=TEXT)]
    block_size: Annotated[int, _reading("Bytes read at a time", 2 << 20, COUNT, has_flag=False, is_recorded=False)]
