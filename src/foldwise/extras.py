"""The packages that only some jobs need."""

import importlib.util
from contextlib import suppress


def needs_extra(package: str, extra: str) -> str | None:
    """The command names the package itself, so it works wherever foldwise was installed from."""
    if importlib.util.find_spec(package) is not None:
        return None
    from importlib.metadata import PackageNotFoundError, requires

    from packaging.requirements import Requirement

    wanted = package
    with suppress(PackageNotFoundError):
        for each in map(Requirement, requires("foldwise") or ()):
            if each.name.startswith(package) and each.marker and each.marker.evaluate({"extra": extra}):
                wanted = f"{each.name}{each.specifier}"
    return f'{package}, of the extra {extra!r}, is not installed. Install it with: pip install "{wanted}"'
