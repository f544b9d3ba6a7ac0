import sys

import pytest
from tickets import save, tickets, workspace_for

WARNS = """
import warnings
from headtohead import stages
from headtohead.pipeline import planning

planning.check = lambda workspace: warnings.warn("Raw words", {})
stages.check()
"""


@pytest.mark.parametrize(("kind", "lines"), [("RuntimeWarning", 1), ("FutureWarning", 0)])
def test_a_librarys_words_go_to_a_log(tmp_path, run, kind, lines):
    folder = workspace_for(save(tmp_path / "tickets.csv", tickets(60)))
    printed = run(folder, sys.executable, "-c", WARNS.format(kind))
    assert "Raw words" not in printed and printed.count("warnings.log") == lines
    assert f"{kind}: Raw words" in (folder / ".headtohead/logs/warnings.log").read_text()
