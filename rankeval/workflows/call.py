"""One call of a command: its options, resolved once, and where its messages and its table go."""

from collections.abc import Mapping
from typing import Any

from rankeval.options.declaration import with_defaults
from rankeval.options.running import RunningOptions
from rankeval.options.scoring import QueryOptions, ScoringOptions
from rankeval.workflows.batch import Plan, listener_for, score_plans
from rankeval.workflows.output import Output
from rankeval.workflows.result import Result


class Call[Options]:
    """`stated` are the options as the user gave them. `options` has the defaults too, as do its three parts.

    `inputs` are what the output must not replace. That is checked here, before any work.
    """

    def __init__(self, kind: type[Options], stated: Mapping[str, Any], *inputs: Any) -> None:
        self.stated = stated
        self.options = with_defaults(kind, stated)
        self.scoring = with_defaults(ScoringOptions, stated)
        self.grouping = with_defaults(QueryOptions, stated)
        self.running = with_defaults(RunningOptions, stated)
        self.listener = listener_for(self.running)
        self.output = Output(stated, *inputs)

    def score(self, plan: Plan) -> Result:
        (result,) = score_plans([plan], self.running)
        return result
