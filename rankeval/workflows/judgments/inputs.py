"""What agree, merge and pool share: finding their sets of judgments, and stating their provenance."""

from rankeval.evaluation.provenance import Provenance
from rankeval.options.declaration import declared
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.discovery.finding import RunList, find_qrels, named_apart
from rankeval.reports.files import identity
from rankeval.workflows.judgments.sets import JudgmentSets


def read_sets(given: object, options: ScoringOptions) -> JudgmentSets:
    return JudgmentSets.read(without_repeats(find_qrels(given, options)), options)


def without_repeats(found: RunList) -> RunList:
    """A file that is named, and also lies in a directory that is named, is one set and has one vote."""
    named = {identity(source.label) for source in found.sources if source.open and not source.discovered}
    sources = [source for source in found.sources if not (source.discovered and identity(source.label) in named)]
    return RunList(named_apart(sources), found.problems)


def provenance_of(kind: type, options: ScoringOptions) -> Provenance:
    """For a command that scores nothing, and so takes only some of the scoring options."""
    conventions = Provenance.of_options(options).conventions
    return Provenance(conventions={name: value for name, value in conventions.items() if name in declared(kind)})
