"""Results as the plain values that JSON can hold. An undefined or infinite number becomes None."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """A part with a `to_dict` is given by that, and any other dataclass by its fields."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if is_dataclass(value):
        return picked(value)
    if isinstance(value, Mapping):
        return {name: plain(part) for name, part in value.items()}
    if isinstance(value, np.ndarray):
        numbers = value.dtype.kind == "f"
        return (np.where(np.isfinite(value), value, np.array(None)) if numbers else value).tolist()
    return [plain(part) for part in value] if isinstance(value, list | tuple) else _scalar(value)


def picked(result: Any, *names: str) -> dict[str, Any]:
    """Some of a result's attributes, or else all the fields of a dataclass."""
    return {name: plain(getattr(result, name)) for name in names or [each.name for each in fields(result)]}


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Columns as a list of rows."""
    lists = [each.tolist() if isinstance(each, np.ndarray) else each for each in columns.values()]
    return [dict(zip(columns, map(_scalar, row), strict=True)) for row in zip(*lists, strict=True)]


def _scalar(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
