"""The start page of `headtohead ui`, which leads to the claims, MLflow, the report and Prefect."""

from dataclasses import replace
from itertools import chain

from headtohead.papers.registry import PAPERS
from headtohead.report.templating import new_environment
from headtohead.report.tracking.links import (
    REPORT,
    Link,
    lasting_path,
    metrics_title,
    precomputed_title,
    tables_title,
)

CLAIMS = "precomputed/index.html"
"""The page of the papers' claims, in `reports/`."""
FIRST_CLAIM = precomputed_title("case-factors", "BERT-thre beside BERT-LSTM, on labor+divorce+loan")
"""The title of the link to the stored verdict on the first paper's main claim."""
TABLES = {
    paper.title: (
        lasting_path(precomputed_title(name, tables_title(name))),
        lasting_path(precomputed_title(name, metrics_title(name))),
    )
    for name, paper in PAPERS.items()
}
"""By a paper's title, the paths of its tables as a page and in MLflow."""
OF_STORED_RUNS = {lasting_path(FIRST_CLAIM), *chain(*TABLES.values())}
"""The paths that the page offers even before the stored runs are loaded."""


def start_page(name: str, own: list[Link], stored: list[Link], prefect: str, deployment: str) -> str:
    """Render the page for the workspace `name`, with its `own` links and those of the `stored` studies."""
    report = next((one for one in own if one.title == "The report"), None)
    own = [_lasting(one) for one in own if one is not report]
    return _render(
        "start.html",
        name=name,
        claims=REPORT + CLAIMS,
        first_claim=lasting_path(FIRST_CLAIM),
        report=report and replace(report, url=REPORT),
        main=[one for one in own if one.is_main],
        others=[one for one in own if not one.is_main],
        tables=TABLES,
        stored=[_lasting(one) for one in stored if lasting_path(one.title) not in OF_STORED_RUNS],
        prefect=prefect,
        deployment=deployment,
    )


def loading_page() -> str:
    """Render the page that stays in view while the browser asks for the stored runs to be loaded."""
    return _render("loading.html")


def _lasting(link: Link) -> Link:
    """Return the link with its lasting path. The study `other` is shown in words, and its path stays."""
    title = link.title.replace(tables_title("other"), "Tables of the methods that are in no paper")
    return replace(link, title=title, url=lasting_path(link.title))


def _render(template: str, **values: object) -> str:
    # The style sheet asks for the widths at which tables stack, and these pages have no tables.
    return new_environment().get_template(template).render(values, STEPS=())
