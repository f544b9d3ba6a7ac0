"""`headtohead clauses` and `headtohead train-parser`."""

import io
import json
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from headtohead.cli.reading import option
from headtohead.console import warn
from headtohead.errors import HeadToHeadError, UserError

if TYPE_CHECKING:
    from headtohead.papers.clause_complexes.clauses.passage import Passage
    from headtohead.papers.clause_complexes.clauses.scoring import Tally

LABELS_HELD_OUT = {
    "treebank": "Accuracy on the treebank's test file",
    "corpus": "Accuracy on the held-out tenth of your corpus",
    "silver": "Agreement with the rules' silver labels, which is not accuracy",
}


def clauses(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", allow_dash=True, help="Chinese text, a passage a line. - is standard input."
        ),
    ],
    model: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A trained parser, from parsers/, in place of the rules."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object for each line.")] = False,
    scoring: Annotated[
        bool,
        typer.Option(
            "--score",
            help="FILE holds labels (CoNLL-U, JSON Lines or notation): score the rules or the parser on it.",
        ),
    ] = False,
) -> None:
    """Show what each clause of a Chinese text leaves out, and put it back."""
    from headtohead.papers.clause_complexes.clauses.files import name_of, read_labelled, read_lines
    from headtohead.papers.clause_complexes.clauses.notation import write_notation
    from headtohead.papers.clause_complexes.clauses.records import to_record
    from headtohead.papers.clause_complexes.clauses.scoring import score
    from headtohead.papers.clause_complexes.clauses.splitting import unlabelled
    from headtohead.papers.clause_complexes.clauses.words import CHINESE

    if scoring:
        gold = read_labelled(file)
        tallies = score(gold, _labeller(model)(gold))
        if not tallies["all"].cases:
            raise UserError(
                f"{name_of(file)} has no labelled clause after a passage's first. Give longer passages."
            )
        _print_scores(tallies, as_json)
        return
    lines = read_lines(file)
    if not any(map(CHINESE.search, lines)):
        warn(f"{name_of(file)} holds no Chinese text, which is all that is known here.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The locale's encoding may have no Chinese, and records are UTF-8 wherever they are written.
        sys.stdout.reconfigure(encoding="utf-8")
    passages = _labeller(model)(map(unlabelled, lines))
    if as_json:
        for passage in passages:
            print(json.dumps(to_record(passage), ensure_ascii=False))
    else:
        with_text = (passage for passage in passages if passage.text.strip())
        for line in write_notation(with_text, completed=True):
            print(line)


def train_parser(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or a workspace.")],
    corpus: Annotated[
        Path | None,
        option(
            "FILE", "Your own labels (notation, JSON Lines or CoNLL-U), to learn from too.", dir_okay=False
        ),
    ] = None,
    profile: Annotated[
        str | None, option("NAME", "For a new folder: laptop, which is the default, paper or sample.")
    ] = None,
) -> None:
    """Train the clause parser alone, with no reader, and print how often it is right.

    The same command again resumes, and trains nothing that is up to date.
    """
    from headtohead.experiment.scaffold import create
    from headtohead.experiment.scaffold.grids import Request
    from headtohead.experiment.settings.experiment import Experiment
    from headtohead.experiment.settings.wiring import all_steps
    from headtohead.experiment.workspace import Workspace
    from headtohead.orchestration.terminal import reproduce
    from headtohead.papers.clause_complexes.clauses.files import read_labelled

    if corpus and not read_labelled(corpus):
        raise UserError(
            f"{corpus} has no labelled passage. `headtohead clauses FILE` writes some to correct."
        )
    if not (folder / "params.yaml").exists():
        # A workspace trains the parsers that its readers start from. The reader itself is never reached.
        create.init(folder, profile or "laptop", Request(methods=["reader-ntc"], seeds=1))
    experiment = Experiment.read(folder)
    if profile not in (None, experiment.params.profile):
        raise UserError(
            f"{folder} has the profile {experiment.params.profile}. For {profile}, name a new folder."
        )
    steps = all_steps(experiment)["parser"].values()
    if not steps:
        raise UserError(
            f"No run in {folder} starts from a parser. Name a new folder, or first run "
            "`headtohead add --methods reader-ntc` there."
        )
    if corpus:
        _set_corpus(folder, corpus, {experiment.recipe(step.run.method).named("parser") for step in steps})

    reproduce(Workspace(folder), up_to="parser")
    for step in steps:
        _describe_parser(folder / step.folder)


def _set_corpus(folder: Path, corpus: Path, parsers: set[str | None]) -> None:
    """Name the corpus in these entries of the workspace's methods.yaml."""
    from headtohead.experiment.scaffold.lines import dump, load
    from headtohead.files import write_text

    methods = load((folder / "methods.yaml").read_text(encoding="utf-8-sig"))
    for name in parsers:
        methods["parsers"][name]["corpus"] = os.path.relpath(corpus.resolve(), folder.resolve())
    write_text(folder / "methods.yaml", dump(methods))


def _describe_parser(parser: Path) -> None:
    """Print a trained parser's scores by kind of sharing, and how to use it."""
    from headtohead.papers.clause_complexes.clauses.labels import read_parser_card

    if (parser / "not-run.txt").exists():
        reason = (parser / "not-run.txt").read_text(encoding="utf-8").strip()
        raise HeadToHeadError(f"The parser was not trained. {reason}")
    card = read_parser_card(parser)
    if card.sample:
        print("It learned from made-up sample data, so these figures say nothing of real Chinese.\n")
    for source, tallies in card.scores.items():
        print(f"{LABELS_HELD_OUT[source]}:")
        _print_scores(tallies, as_json=False)
        print()
    print(f"Next: headtohead clauses FILE --model {shlex.quote(str(parser))}")


def _labeller(model: Path | None) -> Callable[[Iterable["Passage"]], Iterator["Passage"]]:
    """Return a function that labels passages: the trained parser in `model`, or else the rules."""
    if model is None:
        from headtohead.papers.clause_complexes.clauses.labeller import label

        return lambda passages: (label(passage.text, passage.spans) for passage in passages)
    from headtohead.papers.clause_complexes.clauses.labels import read_parser_card

    if read_parser_card(model).sample:
        warn(f"{model} learned from made-up sample data, so it knows no real Chinese.")
    from headtohead.papers.clause_complexes.clauses.parser import load_parser

    parse = load_parser(model)

    def in_batches(passages: Iterable["Passage"]) -> Iterator["Passage"]:
        waiting = iter(passages)
        while batch := list(islice(waiting, 64)):
            yield from parse(batch)

    return in_batches


def _print_scores(tallies: Mapping[str, "Tally"], as_json: bool) -> None:
    if as_json:
        rows = {
            row: {"cases": tally.cases, "right": tally.right, "accuracy": tally.accuracy}
            for row, tally in tallies.items()
        }
        print(json.dumps(rows))
        return
    for row, tally in tallies.items():
        if tally.cases:
            print(f"{row:<10}  {tally.accuracy:6.2f}  ({tally.right:,} of {tally.cases:,})")
        else:
            print(f"{row:<10}  no labelled case")
