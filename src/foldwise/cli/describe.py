"""foldwise describe"""

from typing import TYPE_CHECKING, Any

from foldwise.cli import options as o
from foldwise.cli.printing import number, print_json, print_table, say

if TYPE_CHECKING:
    from foldwise.model.selection import Selection

_MOST_NUMBERS = 4
_MOST_COLUMNS = 20


def describe(run: o.RunFolder, target: o.OneTarget = None, json: o.Json = False) -> None:
    """Print a readable model in full, or else list the parts that it is made of."""
    from foldwise.model.folder import load
    from foldwise.model.many import one_target

    model = one_target(load(run), target)
    text, parts = model.describe(), [part.to_dict() for part in model.parts]
    if json:
        return print_json({"description": text, "parts": parts})
    if text:
        return say(text)
    rows = [
        (
            part.pop("candidate"),
            "refitted" if (fold := part.pop("fold")) is None else f"fold {fold}",
            f"{part.pop('weight'):.1%}",
            "; ".join(f"{name.replace('_', ' ')}: {_brief(name, value)}" for name, value in part.items()),
        )
        for part in parts
    ]
    print_table(["candidate", "fitted on", "weight", ""], rows, [2])
    say("This model has no short form. `foldwise explain` shows what it learned.")


def print_selection(selection: "Selection") -> None:
    kept = f"{len(selection.columns):,} of {len(selection.shares):,} columns"
    say(f"Selected by {selection.method}, inside each fold: {kept}", "bold")
    chosen = [(name, share) for name, share in selection.shares.items() if share or name in selection.columns]
    rows = [
        (name, f"{share:.0%}", "yes" * (name in selection.columns)) for name, share in chosen[:_MOST_COLUMNS]
    ]
    print_table(["column", "share of folds", "in model"], rows, [1])
    if len(selection.counts) > 1:
        scores = [selection.metric, *map(number, selection.scores)]
        print_table(["columns", *map(str, selection.counts)], [scores], range(1, len(scores)))


def _brief(name: str, value: Any) -> str:
    if not isinstance(value, list):
        return number(value) if isinstance(value, float) else str(value)
    if name == "code_book":
        return f"{len(value)} classes by {len(value[0])} models"
    if name == "support_rows":
        return f"{len(value):,}"
    return ", ".join(map(number, value[:_MOST_NUMBERS])) + ", ..." * (len(value) > _MOST_NUMBERS)
