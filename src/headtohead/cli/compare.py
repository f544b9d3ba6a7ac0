"""`headtohead compare`."""

from headtohead.errors import UserError


def compare() -> None:
    """Not built yet."""
    raise UserError("`headtohead compare` is not built yet.")
