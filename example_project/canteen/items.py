from dataclasses import dataclass


@dataclass
class Line:
    """One serving line of the canteen."""

    name: str
    meals: list[str]
    day: str | None = None
