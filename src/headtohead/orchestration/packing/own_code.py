"""Find the user's own code behind a class or an estimator, and the libraries that it imports."""

import sys
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path

from headtohead.class_sources import current_name, is_installed, source_of
from headtohead.experiment import code
from headtohead.experiment.plan import Plan, StepPlan


@dataclass
class OwnCode:
    sources: dict[Path, Path] = field(default_factory=dict)
    """Each module or package that must be copied, with the folder from which Python imports it."""
    libraries: set[str] = field(default_factory=set)
    """The requirements, as pip writes them."""


def modules_named(plan: Plan | StepPlan) -> list[str]:
    """Return the modules, other than ours, whose classes or estimator a plan names."""
    if not isinstance(plan, Plan):
        return []
    modules = list(plan.recipe.imports)
    if plan.encoder and plan.encoder.network:
        modules.append(current_name(plan.encoder.network).partition(":")[0])
    return [module for module in modules if _top(module) != code.OURS]


def behind(named: list[str]) -> OwnCode:
    """Follow the imports of these modules. What no package index has must travel as source."""
    found = OwnCode()
    waiting, seen = list(named), set()
    while waiting:
        module = waiting.pop()
        if module in seen or _top(module) in (code.OURS, *sys.stdlib_module_names):
            continue
        seen.add(module)
        if libraries := _libraries_with(_top(module)):
            for library in libraries:
                # A plan has a digest of the module that it names, so only that very version will do.
                pin = f"=={metadata.version(library)}" if module in named else ""
                found.libraries.add(library + pin)
        elif located := _locate(module):
            source, folder = located
            if source not in found.sources:
                found.sources[source] = folder
                waiting += _imports_in(source, folder)
    return found


def _top(module: str) -> str:
    return module.partition(".")[0]


def _locate(module: str) -> tuple[Path, Path] | None:
    """Return the module's whole package, or its file if it has none, and the folder above on `sys.path`."""
    parts = module.split(".")
    # A folder without an __init__.py may hold anything, such as data, so it is never taken whole.
    for depth in range(1, len(parts) + 1):
        if file := source_of(".".join(parts[:depth])):
            source = file.parent if file.name == "__init__.py" else file
            return source, source.parents[depth - 1]
    return None


def _imports_in(source: Path, folder: Path) -> list[str]:
    imported: list[str] = []
    for file in source.rglob("*.py") if source.is_dir() else [source]:
        parts = file.relative_to(folder).with_suffix("").parts
        imported += code.imports_of(".".join(parts).removesuffix(".__init__"), file)
    return imported


_distributions = cache(metadata.packages_distributions)


def _libraries_with(top: str) -> list[str]:
    """Return the libraries from a package index that provide this top-level module."""
    source = source_of(top)
    if source and not is_installed(source):
        return []
    return [name for name in _distributions().get(top, []) if _is_from_an_index(metadata.distribution(name))]


def _is_from_an_index(distribution: metadata.Distribution) -> bool:
    # pip notes the address of what it installs from a folder, a file or git. Conda's builds have one too.
    installer = distribution.read_text("INSTALLER") or ""
    return distribution.read_text("direct_url.json") is None or installer.strip() == "conda"
