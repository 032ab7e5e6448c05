"""Dates as files write them."""

import re
from datetime import UTC, datetime
from functools import lru_cache


def read_date(text: str | None) -> datetime | None:
    """From ISO 8601, also with slashes, or from Unix time. Without a zone, it is taken as UTC."""
    text = (text or "").strip().removesuffix(" UTC").replace("/", "-")
    if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{13}", text):
        return datetime.fromtimestamp(float(text) / (1 if float(text) < 1e11 else 1000), UTC)
    try:
        date = datetime.fromisoformat(text)
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


@lru_cache(1024)
def timestamp(text: str | None) -> str | None:
    """As a measured trial has it. None if the text is no date."""
    date = read_date(text)
    return f"{date:%Y-%m-%dT%H:%M:%S.%f}Z" if date else None
