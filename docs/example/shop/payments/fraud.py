"""Decides which charges are held for review."""

REVIEW_THRESHOLD_CENTS = 75_000


def needs_review(total_cents: int, earlier_orders: int) -> bool:
    """Hold a large first order."""
    return earlier_orders == 0 and total_cents > REVIEW_THRESHOLD_CENTS
