"""`headtohead prune`."""

from headtohead.errors import UserError


def prune() -> None:
    """Not built yet."""
    raise UserError("`headtohead prune` is not built yet.")
