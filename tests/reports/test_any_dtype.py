"""Whatever a user's DataFrame holds can be written, in every format."""

import datetime
import decimal
import io
import json
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import rankeval

DAY = datetime.date(2024, 2, 29)
# A column of a value and a null, and what the value is as JSON.
COLUMNS = {
    "category": (pd.Categorical(["=a,b", None]), "=a,b"),
    "numbered category": (pd.Categorical([7, None]), 7),
    "bins": (pd.cut([1, 9], [0, 2]), "(0, 2]"),
    "date": ([DAY, None], "2024-02-29"),
    "timestamp": (pd.to_datetime(["2024-02-29 10:30", None]), "2024-02-29 10:30:00"),
    "zoned": (pd.to_datetime(["2024-02-29 10:30", None], utc=True), "2024-02-29 10:30:00+00:00"),
    "time": ([datetime.time(10, 30), None], "10:30:00"),
    "duration": (pd.to_timedelta(["90s", None]), "0 days 00:01:30"),
    "period": (pd.PeriodIndex(["2024-02", None], freq="M"), "2024-02"),
    "decimal": ([decimal.Decimal("1.10"), None], "1.10"),
    "complex": ([1 + 2j, np.nan], "(1+2j)"),
    "bytes": ([b"a\xff", None], "b'a\\xff'"),
    "list": ([["a", "b"], None], ["a", "b"]),
    "dict": ([{"a": 1}, None], {"a": 1}),
    "list of dates": ([[DAY], None], ["2024-02-29"]),
    "uuid": ([uuid.UUID(int=1), None], str(uuid.UUID(int=1))),
    "huge": ([2**70, None], str(2**70)),
    "half": (np.array([0.5, np.nan], np.float16), 0.5),
    "sparse": (pd.arrays.SparseArray([0.5, np.nan]), 0.5),
    "nullable": (pd.array([3, None], "Int8"), 3),
    "truth": (pd.array([True, None], "boolean"), True),
    "object numbers": (pd.Series([0.5, None], dtype=object), 0.5),
    "arrow infinity": (pd.array([0.5, np.inf], pd.ArrowDtype(pa.float64())), 0.5),
    "arrow date": (pd.array([DAY, None], pd.ArrowDtype(pa.date32())), "2024-02-29"),
    "nulls": ([None, None], None),
}
TABLE = pd.DataFrame({name: column for name, (column, _) in COLUMNS.items()} | {"mixed": ["a", 1]})


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "xlsx", "csv", "tsv", "parquet", "json"])
def test_a_date_survives_beside_every_other_kind_of_column(format):
    written = rankeval.render(TABLE, format, width=10_000 if format == "table" else None)
    if format == "xlsx":
        written = str(list(openpyxl.load_workbook(io.BytesIO(written)).worksheets[0].values)).encode()
    if format == "parquet":
        assert pd.read_parquet(io.BytesIO(written))["date"][0] == DAY
    else:
        assert b"2024-02-29" in written


def test_json_holds_each_value_and_each_null():
    first, second = map(json.loads, rankeval.render(TABLE, "jsonl").splitlines())
    assert first == {name: value for name, (_, value) in COLUMNS.items()} | {"mixed": "a"}
    assert second == dict.fromkeys(COLUMNS) | {"mixed": "1"}


def test_a_category_is_protected_like_any_text():
    assert rankeval.render(TABLE[["category", "nullable"]], "csv") == b'category,nullable\n"\'=a,b",3\n,\n'


def test_a_page_holds_other_objects_as_their_text():
    objects = TABLE[["date", "list", "bytes", "complex"]]
    assert rankeval.render(objects, "html") == rankeval.render(objects.map(str, na_action="ignore"), "html")


def test_sorting_keeps_each_row_together():
    table = pd.DataFrame({"run": pd.Categorical(["low", "high"]), "AP": [0.25, 0.5]})
    sheet = openpyxl.load_workbook(io.BytesIO(rankeval.render(table, "xlsx", sort="AP"))).worksheets[0]
    assert list(sheet.values)[1:] == [("high", 0.5), ("low", 0.25)]


def test_an_infinity_inside_a_list_is_refused():
    with pytest.raises(rankeval.OutputError):
        rankeval.render(pd.DataFrame({"scores": [[np.inf]]}), "json")
