"""Which comparisons an experiment makes, from its settings alone and so before any result."""

from collections import Counter
from collections.abc import Iterable, Iterator

from headtohead.experiment.settings.experiment import Experiment, source_of
from headtohead.experiment.settings.params import OwnFile
from headtohead.scoring.verdicts import Question

LINEAR = "linear"
CLAIMS = (("bert-thre", "bert-lstm"), ("single-task", "multi-task"), ("reader", "reader-ntc-add"))
"""Each paper's claim, as baseline and candidate."""


def main_questions(experiment: Experiment) -> list[Question]:
    """Return the questions that params.yaml names, or else the default ones."""
    if not experiment.params.questions:
        return default_questions(experiment)
    questions = []
    for one in experiment.params.questions:
        if one.datasets:
            sets = _of_one_kind(experiment, one.datasets)
        else:
            sets = _independent(experiment, _with_both(experiment, one.baseline, one.candidate))
        for datasets in sets:
            questions.append(
                Question(one.baseline, one.candidate, datasets, tuple(one.planned_rounds), one.family)
            )
    return questions


def default_questions(experiment: Experiment) -> list[Question]:
    """Return the papers' claims and, on a data set that has none, each method against its own baseline."""
    questions = []
    for baseline, candidate in CLAIMS:
        public = [name for name in _with_both(experiment, baseline, candidate) if not experiment.is_own(name)]
        questions += [
            Question(baseline, candidate, datasets) for datasets in _independent(experiment, public)
        ]
    claimed = {name for question in questions for name in question.datasets}
    for dataset, methods in _methods(experiment).items():
        for method in methods:
            own_baseline = experiment.methods[method].baseline
            if dataset not in claimed and own_baseline and own_baseline in methods:
                questions.append(Question(own_baseline, method, (dataset,)))
    return questions


def exploratory_questions(experiment: Experiment) -> list[Question]:
    """Return each method against its baseline and against `linear`, and the pairs that params.yaml lists.

    A listed pair keeps the direction that it has there.
    """
    listed = [(one.baseline, one.candidate) for one in experiment.params.comparisons]
    found = {}
    for dataset, methods in _methods(experiment).items():
        task = experiment.task(dataset)
        fitting = {name for name in experiment.methods if task in experiment.recipe(name).tasks}
        pairs = [(old, new) for new in methods for old in (experiment.methods[new].baseline, LINEAR)]
        for old, new in (*pairs, *listed):
            if old and old != new and fitting >= {old, new}:
                question = Question(old, new, (dataset,))
                found[question.key] = question
    return list(found.values())


def _methods(experiment: Experiment) -> dict[str, list[str]]:
    """Return the methods that run on each data set."""
    found: dict[str, list[str]] = {}
    for run in experiment.params.runs.values():
        methods = found.setdefault(run.dataset, [])
        if run.method not in methods:
            methods.append(run.method)
    return found


def _with_both(experiment: Experiment, baseline: str, candidate: str) -> Iterator[str]:
    return (name for name, methods in _methods(experiment).items() if {baseline, candidate} <= set(methods))


def _of_one_kind(experiment: Experiment, datasets: Iterable[str]) -> list[tuple[str, ...]]:
    """Divide data sets into those whose scores have a mean: of one task, and all real or all made up."""
    kinds: dict[tuple[str, bool], list[str]] = {}
    for name in dict.fromkeys(datasets):
        source = source_of(experiment.params.datasets[name])
        kinds.setdefault((source.task, source.sample), []).append(name)
    return list(map(tuple, kinds.values()))


def _independent(experiment: Experiment, datasets: Iterable[str]) -> list[tuple[str, ...]]:
    """Divide data sets into those that may be averaged, because they share no rows.

    Two releases of one corpus share rows, and so do two splits of one file.
    """
    repeats: Counter[str] = Counter()
    apart: dict[tuple[str, int], list[str]] = {}
    for name in datasets:
        entry = experiment.params.datasets[name]
        origin = entry.path if isinstance(entry, OwnFile) else entry.source
        release, _, _ = entry.source.rpartition("/")
        apart.setdefault((release, repeats[origin]), []).append(name)
        repeats[origin] += 1
    return [kind for names in apart.values() for kind in _of_one_kind(experiment, names)]
