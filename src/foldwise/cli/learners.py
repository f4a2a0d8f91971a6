"""foldwise learners"""

from typing import Annotated

from typer import Argument

from foldwise.cli import options as o
from foldwise.cli.printing import print_json, print_table, say


def learners(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Show this learner's settings.")] = None,
    json: o.Json = False,
) -> None:
    """List the learners that --learners takes, or show the settings of one."""
    from foldwise.learners.registry import catalogue, find_learners

    listed = [each.to_dict() for each in (find_learners(name) if name else catalogue().values())]
    if json:
        return print_json({"learners": listed})
    if not name:
        rows = [
            (
                each["name"] + " *" * each["automatic"],
                "both" if len(each["tasks"]) > 1 else each["tasks"][0],
                each["about"] + " (not installed)" * bool(each["lacks"]),
            )
            for each in listed
        ]
        print_table(["learner", "tasks", ""], rows)
        return say("* In the default search. `foldwise learners NAME` shows a learner's settings.")
    for each in listed:
        say(f"{each['name']}: {each['about']}", "bold")
        say(each["lacks"] or f"It is saved in the {each['form']} form.")
        settings = [
            (setting, _word(about["default"]), ", ".join(about["choices"]), about["searched"] or "")
            for setting, about in each["settings"].items()
        ]
        print_table(["setting", "default", "choices", "searched over"], settings)


def _word(value: object) -> str:
    return (
        "chosen along a path"
        if value is None
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )
