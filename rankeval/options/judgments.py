"""The options of the commands about judgments: agree, merge and pool."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Literal, TypedDict

from rankeval.options.comparing import SignificanceOptions
from rankeval.options.declaration import COUNT, GRADE, TEXT, Option, as_tuple, whole_number, without
from rankeval.options.output import OutputOptions
from rankeval.options.running import BatchOptions, ListenerOption
from rankeval.options.scoring import QueryInfoOption, RankingOptions, ScoringOptions, SelectingOptions
from rankeval.options.types import QrelsLike, TableLike

type ManyQrelsLike = QrelsLike | Sequence[QrelsLike] | Mapping[str, QrelsLike]
AgreementTable = Literal["labels", "confusion", "disagreements", "systems", "runs", "estimates"]
MergeRule = Literal["error", "first", "last", "majority", "median", "mean", "min", "max"]

_agreeing = partial(Option, "Agreement")
_merging = partial(Option, "Merging", metavar="NAME")
_pooling = partial(Option, "The pool")


class TextOptions(QueryInfoOption, total=False):
    """What an assessor reads."""

    doc_info: Annotated[
        TableLike | None, Option("Output", "A table of document ids and their text, such as the corpus", metavar="FILE")
    ]


class JudgesOption(TypedDict, total=False):
    judges: Annotated[
        str | Sequence[str],
        Option(
            "Reading files",
            "The columns of grades, or the assessors, in one table, as in A,B",
            (),
            TEXT,
            metavar="NAMES",
            repeatable=True,
            is_common=True,
        ),
    ]


def judges_named(options: JudgesOption) -> list[str]:
    """The names in one text have commas between them."""
    return [name.strip() for names in as_tuple(options["judges"]) for name in names.split(",")]


class ManyRunsOptions(BatchOptions, total=False):
    errors: Annotated[
        Literal["raise", "collect"], Option("Running", "What becomes of a bad run", "raise", has_flag=False)
    ]


class AgreeOnLabelsOptions(SelectingOptions, JudgesOption, TextOptions, OutputOptions, total=False):
    table: Annotated[
        AgreementTable | None,
        _agreeing("The table to write, if not labels (with --scores, systems)", metavar="NAME", is_common=True),
    ]
    other_rel: Annotated[
        float | None, _agreeing("The other sets' lowest relevant grade, if not that of -l", rule=GRADE)
    ]
    per_query: Annotated[bool, _agreeing("Give the table of labels a row for each set and query", False, short="-q")]


class AgreeOptions(AgreeOnLabelsOptions, ScoringOptions, SignificanceOptions, ManyRunsOptions, total=False):
    pass


@without("digits", "percent", "sort", "run_format", "run_columns")
class MergeOptions(SelectingOptions, JudgesOption, ListenerOption, OutputOptions, total=False):
    rule: Annotated[MergeRule, _merging("Which grade a pair gets if it has several", "error", is_common=True)]
    second_column: Annotated[
        Literal["keep", "drop"] | None, _merging("Keep it for subtopics, and drop it for assessors or rounds")
    ]
    exact_ids: Annotated[bool, _merging("Take ids as they stand, even if they nearly match", False)]


@without("percent", "sort")
class PoolOptions(RankingOptions, TextOptions, ManyRunsOptions, OutputOptions, total=False):
    qrels: Annotated[
        ManyQrelsLike | None,
        _pooling("Leave out the pairs that these qrels judge", metavar="QRELS", repeatable=True, is_common=True),
    ]
    budget: Annotated[int | None, _pooling("Keep the N heaviest documents of each query", rule=COUNT, is_common=True)]
    teams: Annotated[TableLike | None, _pooling("A table of runs and their teams, for --per-team", metavar="FILE")]
    per_team: Annotated[int | None, _pooling("Pool each team's first N runs, in the order of --teams", rule=COUNT)]
    blind: Annotated[bool, _pooling("Shuffle each query's documents, and show no ranks or weights", False)]
    seed: Annotated[int, _pooling("For the shuffle of --blind", 0, whole_number(0))]
