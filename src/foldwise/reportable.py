"""What every model and result can do to be shown: write a page, and display itself in a notebook."""

import os
from pathlib import Path
from types import ModuleType
from typing import Any


def _pages() -> ModuleType:
    """The one import that runs against the order of the packages."""
    from foldwise.report import pages

    return pages


class Reportable:
    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML file that opens offline and holds no rows of the table."""
        return _pages().write(self.page(), path)

    def page(self) -> Any:
        """The page as plain parts. A result that `foldwise.report` cannot import overrides this."""
        return _pages().page_of(self)

    def _repr_html_(self) -> str:
        return _pages().for_notebook(self)
