"""Local time."""

from datetime import datetime, tzinfo

DAY = 86_400  # seconds


def local_text(clock: float, zone: tzinfo | None = None) -> str:
    return datetime.fromtimestamp(clock, zone).astimezone(zone).isoformat(timespec="seconds")
