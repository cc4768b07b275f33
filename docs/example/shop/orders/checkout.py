"""Turns a basket into an order."""

from collections.abc import Callable


def checkout(total_cents: int, charge: Callable[[int], str], attempts: int = 3) -> str:
    """Charge the card, and try again when the payment gateway times out."""
    for _ in range(attempts):
        try:
            return charge(total_cents)
        except TimeoutError:
            continue
    raise RuntimeError("payment gateway unavailable")
