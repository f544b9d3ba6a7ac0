"""Write the stored studies into a workspace's `reports/precomputed/`."""

from collections.abc import Mapping
from pathlib import Path

from headtohead.files import write_text
from headtohead.papers.registry import PAPERS
from headtohead.report.claims import Finding, claims_csv, findings
from headtohead.report.page import claims_html
from headtohead.report.summary import Summary


def all_findings(summaries: Mapping[str, Summary]) -> list[Finding]:
    """Return the findings of these studies, which are given by their names."""
    return [one for name, summary in summaries.items() for one in findings(PAPERS[name], summary)]


def write_claims(folder: Path, found: list[Finding]) -> Path:
    """Write the claims page and its CSV file, and return the page. It links to the reports that are there."""
    links = {name: f"{name}/index.html" for name in PAPERS if (folder / name / "index.html").exists()}
    write_text(folder / "claims.csv", claims_csv(found))
    write_text(folder / "index.html", claims_html(found, links))
    return folder / "index.html"
