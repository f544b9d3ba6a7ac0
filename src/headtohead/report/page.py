"""Put the report's parts together, and render them as one HTML file."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self
from unicodedata import east_asian_width

from jinja2 import Template

from headtohead.experiment.best import Best
from headtohead.experiment.workspace import Workspace
from headtohead.report import cells
from headtohead.report.advice import Advice, advise, current_best
from headtohead.report.claims import AT_THIS_SIZE, MEANINGS, Finding, findings_of_experiment
from headtohead.report.details import Details, details
from headtohead.report.forest import Axis
from headtohead.report.origins import MADE_UP, PRECOMPUTED
from headtohead.report.pairing import Pairing
from headtohead.report.paper_sections import paper_sections
from headtohead.report.parts import Section, Table
from headtohead.report.shared_folds import rankings
from headtohead.report.summary import Summary
from headtohead.report.tables import uncovered_tables, unfinished_table, verdicts_table
from headtohead.report.templating import new_environment
from headtohead.report.terms import AGAINST_RIVAL, Glossary, about
from headtohead.scoring.verdicts import wording
from headtohead.version import __version__

STEPS = (44, 56, 66, 80, 95, 110, 125, 140, 1000)
"""Widths in characters. A table's rows are stacked where there is less room than the next above its own."""


@dataclass(frozen=True)
class Page:
    """Everything that the report shows."""

    summary: Summary
    findings: list[Finding]
    """On the papers' claims. If there are any, the page is a study's report, and opens with them."""
    advice: dict[str, Advice]
    """For the data sets that have a result."""
    against_rivals: list[Pairing]
    """The first screen's verdicts that nobody asked for: the model to use against its nearest rival."""
    verdicts: Table
    unfinished: Table
    sections: list[Section]
    details: list[Details]
    best: Best | None

    @classmethod
    def of(cls, workspace: Workspace, summary: Summary) -> Self:
        sections = paper_sections(workspace, summary)
        # A user's own data is in no paper, and needs no section to say so.
        own = {key for key in summary.methods if summary.experiment.is_own(key[0])}
        if others := uncovered_tables(summary, own.union(*(section.covers for section in sections))):
            intro = "No paper has these methods on these data sets, so there is no published figure."
            sections.append(Section("other", "In no paper", intro, others))
        best = None if summary.precomputed else current_best(workspace, summary)
        advice = {name: found for name in summary.datasets if (found := advise(summary, name, best))}
        compared = (summary.versus(one.rival, one.use) for one in advice.values() if one.rival)
        against_rivals = []
        if not summary.precomputed:  # A stored study hands over no model, so it has none to use.
            against_rivals = [one for one in compared if one.comparison and one not in summary.verdicts]
        return cls(
            summary=summary,
            findings=findings_of_experiment(summary),
            advice=advice,
            against_rivals=against_rivals,
            verdicts=verdicts_table(summary, against_rivals),
            unfinished=unfinished_table(summary),
            sections=sections,
            details=[details(workspace, summary, one, best) for one in advice.values()],
            best=best,
        )

    @property
    def tables(self) -> list[Table]:
        studied = [table for section in self.sections for table in section.tables]
        detailed = [table for dataset in self.details for table in dataset.tables]
        return [self.verdicts, self.unfinished, *studied, *detailed]

    @property
    def reviewed(self) -> Details | None:
        """The data set of `review.csv`: that of the best model, or else the first with labels."""
        labelled = [one for one in self.details if one.card.labels]
        of_the_best = [one for one in labelled if one.dataset == self.summary.experiment.best_dataset]
        return next(iter(of_the_best or labelled), None)

    def html(self, review_file: str) -> str:
        """Render the page. `review_file` is the name of the file that lists the labels to check."""
        runs = self.summary.outcomes
        return _template("page.html", self.summary.precomputed).render(
            page=self,
            review_file=review_file,
            summary=self.summary,
            version=__version__,
            made=datetime.now(UTC),
            runs=len(runs),
            undone=Counter(one.status for one in runs if not one.result),
            outdated=len([one for one in runs if one.status == "outdated"]),
        )


def claims_html(found: list[Finding], links: dict[str, str]) -> str:
    """Render the page of all the stored studies' claims. `links` has each study's report by its name."""
    return _template("claims_page.html", precomputed=True).render(findings=found, links=links)


def study_html(section: Section, summary: Summary) -> str:
    """Render one study's tables and figures. Unlike the whole page, this quotes no test item."""
    return _template("study.html", summary.precomputed).render(section=section)


def _template(name: str, precomputed: bool) -> Template:
    environment = new_environment()
    environment.globals |= {
        "MADE_UP": MADE_UP,
        "PRECOMPUTED": PRECOMPUTED,
        "STEPS": STEPS,
        "LEVEL": wording.LEVEL,
        "AGAINST_RIVAL": AGAINST_RIVAL,
        "AT_THIS_SIZE": AT_THIS_SIZE,
        "MEANINGS": MEANINGS,
        "precomputed": precomputed,
        "Axis": Axis,
        "rankings": rankings,
        "cells": cells,
        "about": about,
        "preposition": wording.preposition,
        "new_terms": Glossary(),
    }
    environment.filters |= {"signed": lambda value: cells.gain(value, sample=False).text}
    environment.tests |= {"wide": lambda char: east_asian_width(char) in "WF"}
    return environment.get_template(name)
