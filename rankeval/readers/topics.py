"""TREC's topic files, in SGML or XML, as a table of queries."""

import re
from html.parser import HTMLParser

import pyarrow as pa

from rankeval.arrays.ids import TEXT
from rankeval.readers.reading import Reading

TOPIC_TAGS = ("top", "topic")
ID_FIELDS = ("num", "number", "id")
TEXT_FIELDS = ("text", "title", "query", "question", "desc", "description")
# NIST starts a field with its name. It pads the numbers of topics 51 to 99, which its qrels do not.
LABEL = re.compile(r"^(Number: ?(0+(?=\d+$))?|(Topic|Description|Narrative|Domain|Summary): ?)")


def topic_table(markup: str, reading: Reading) -> pa.Table:
    """The columns query_id and text, one for each other field or attribute, and each topic's line."""
    parser = _Parser(reading)
    parser.feed(markup)
    parser.close()
    parser.require_closed()
    rows = [_row(fields, line, reading) for fields, line in zip(parser.topics, parser.lines)]
    names = dict.fromkeys(["query_id", "text", *(name for row in rows for name in row)])
    columns = {name: pa.array([row.get(name, "") for row in rows], TEXT) for name in names}
    return pa.table(columns | {"line": pa.array(parser.lines, pa.int64())})


def _row(fields: dict[str, list[str]], line: int, reading: Reading) -> dict[str, str]:
    row = {name: LABEL.sub("", " ".join("".join(parts).split())) for name, parts in fields.items()}
    id_field = next((name for name in ID_FIELDS if row.get(name)), None)
    if id_field is None:
        raise reading.fatal("no-id", "the topic has no number.", line)
    query_id = row.pop(id_field)
    text = next(filter(None, map(row.get, TEXT_FIELDS)), " ".join(filter(None, row.values())))
    return row | {"query_id": query_id, "text": text}


class _Parser(HTMLParser):
    """SGML leaves fields open, so each ends at the next tag. A topic's own words are its field `text`."""

    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]  # Here <title> is a tag like any other.

    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self._reading = reading
        self._field: list[str] | None = None
        self.topics: list[dict[str, list[str]]] = []
        self.lines: list[int] = []

    def require_closed(self) -> None:
        if self._field is not None:
            raise self._reading.fatal("damaged", "the topic is not closed, so the file may be cut off.", self.lines[-1])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in TOPIC_TAGS:
            self.require_closed()
            self.topics.append({name: [value or ""] for name, value in attrs})
            self.lines.append(self.getpos()[0])
            self._start_field("text")
        elif self._field is not None:
            self._start_field(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in TOPIC_TAGS:
            self._field = None

    def handle_data(self, data: str) -> None:
        if self._field is not None:
            self._field.append(data)

    def unknown_decl(self, data: str) -> None:
        self.handle_data(data.removeprefix("CDATA["))

    def _start_field(self, name: str) -> None:
        self._field = self.topics[-1].setdefault(name, [])
        self._field.append(" ")
