"""`headtohead predict` and `headtohead export`."""

from headtohead.errors import UserError


def predict() -> None:
    """Not built yet."""
    raise UserError("`headtohead predict` is not built yet.")


def export() -> None:
    """Not built yet."""
    raise UserError("`headtohead export` is not built yet.")
