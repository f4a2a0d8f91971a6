"""What the results of this package share: named columns, as a table or as JSON."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from foldwise.charts.style import Columns
from foldwise.plain import records
from foldwise.reportable import Reportable

if TYPE_CHECKING:
    import pandas as pd


class Tabular(Reportable, ABC):
    @abstractmethod
    def columns(self) -> Columns:
        """The result's numbers, by column name."""

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns())

    def to_dict(self) -> dict[str, Any]:
        return {"table": records(self.columns())}
