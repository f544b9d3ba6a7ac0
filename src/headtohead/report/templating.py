"""How the pages in `templates/` are rendered."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def new_environment() -> Environment:
    """Return a Jinja environment that escapes every value, and fails on a name that it lacks."""
    return Environment(
        loader=PackageLoader("headtohead.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
