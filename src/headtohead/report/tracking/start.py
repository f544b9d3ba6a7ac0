"""The start page of `headtohead ui`, which leads to the claims, MLflow, the report and Prefect."""

from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from headtohead.report.tracking.links import REPORT, Link, lasting_path, precomputed_title

CLAIMS = "precomputed/index.html"
"""The page of the papers' claims, in `reports/`."""
FIRST_CLAIM = precomputed_title("case-factors", "BERT-thre beside BERT-LSTM, on labor+divorce+loan")
"""The title of the link to the stored verdict on the first paper's main claim."""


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
        stored=[_lasting(one) for one in stored],
        prefect=prefect,
        deployment=deployment,
    )


def loading_page() -> str:
    """Render the page that stays in view while the browser asks for the stored runs to be loaded."""
    return _render("loading.html")


def _lasting(link: Link) -> Link:
    return replace(link, url=lasting_path(link.title))


def _render(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("headtohead.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # The style sheet asks for the widths at which tables stack, and these pages have no tables.
    return environment.get_template(template).render(values, STEPS=())
