"""How much input restock takes on."""

from restock.assets.common.errors import InputError

LIMITS = {
    "bytes": 20 * 10**9,
    "bytes when unpacked": 20 * 10**9,
    "bytes of worksheets": 2 * 10**9,
    "cells in a worksheet": 100_000_000,
    "files": 5_000,
    "columns": 10_000,
    "series x periods": 500_000_000,
}


def within(name: str, unit: str, size: int, remedy: str) -> None:
    if size > LIMITS[unit]:
        raise InputError(f"{name}: {size:,} {unit} is over the limit of {LIMITS[unit]:,}. {remedy}")
