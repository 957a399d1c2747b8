"""When each Python came out, and which tools serve it."""

import datetime

from ongpu._model.versions import version_key

# From each version's release schedule. conda-forge has them all.
_RELEASED = {
    "2.7": "2010-07-03",
    "3.4": "2014-03-16",
    "3.5": "2015-09-13",
    "3.6": "2016-12-23",
    "3.7": "2018-06-27",
    "3.8": "2019-10-14",
    "3.9": "2020-10-05",
    "3.10": "2021-10-04",
    "3.11": "2022-10-24",
    "3.12": "2023-10-02",
    "3.13": "2024-10-07",
    "3.14": "2025-10-07",
    "3.15": "2026-10-01",
}


def obtainable() -> list[str]:
    """The Python versions that ongpu can get, oldest first."""
    return list(_RELEASED)


def age_in_days(python: str, date: str) -> int:
    """A Python's age on an ISO date. Negative for one that had not come out, or that the table lacks."""
    if python not in _RELEASED:
        return -1
    return (datetime.date.fromisoformat(date) - datetime.date.fromisoformat(_RELEASED[python])).days


def uv_serves(python: str) -> bool:
    return version_key(python) >= (3, 6)


def uv_downloads(python: str) -> bool:
    return version_key(python) >= (3, 8)
