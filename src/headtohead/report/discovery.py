"""Find the studies: each module in `studies/` offers `section(workspace, summary)`.

`experiment.code` knows that this module reaches them all.
"""

import pkgutil
from importlib import import_module

from headtohead.experiment.workspace import Workspace
from headtohead.report import studies
from headtohead.report.parts import Section
from headtohead.report.summary import Summary


def study_sections(workspace: Workspace, summary: Summary) -> list[Section]:
    """Return each study's section, in the order of their names. A study with no data set here has none."""
    names = sorted(module.name for module in pkgutil.iter_modules(studies.__path__))
    modules = (import_module(f"{studies.__name__}.{name}") for name in names if not name.startswith("_"))
    return [section for module in modules if (section := module.section(workspace, summary))]
