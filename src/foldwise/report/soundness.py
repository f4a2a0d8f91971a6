"""Is the data sound?"""

from collections.abc import Collection, Sequence

from foldwise.audit.drift import BINS, Profile
from foldwise.data.findings import Finding, counted
from foldwise.data.schema import Column
from foldwise.model.model import Model
from foldwise.report.parts import Block, Listing, Notice, Notices, Text, Tone
from foldwise.report.privacy import Discretion
from foldwise.report.words import amount, percent

QUESTION = "Is the data sound?"
_MOST_FINDINGS, _MOST_COLUMNS = 200, 1000
# With fewer rows, the outer deciles are single rows' values.
_ROWS_FOR_DECILES = 50
_TITLES: dict[str, tuple[Tone, str]] = {
    "leak": ("stop", "A column may give the answer away"),
    "no_skill": ("stop", "No better than guessing"),
    "groups": ("care", "Rows repeat for the same subject"),
    "time_order": ("care", "Rows follow each other in time"),
    "duplicates": ("care", "Repeated rows"),
    "stray_values": ("care", "Cells that could not be read"),
    "missing_target": ("care", "Rows with no outcome"),
    "conflicting_labels": ("care", "Equal rows with different outcomes"),
    "imbalance": ("care", "Uneven classes"),
    "rare_class": ("care", "Classes with very few rows"),
    "drift": ("care", "A column has changed since training"),
    "identifier": ("plain", "An identifier was left out"),
    "constant": ("plain", "Columns that never vary"),
    "redundant": ("plain", "Copied columns"),
    "skipped_rows": ("plain", "Lines that are not data"),
    "sampled": ("plain", "A sample of the rows"),
    "stacking": ("plain", "Stacking"),
}
_DROPPED = {
    "identifier": "It looks like a row number or a key.",
    "constant": "It is the same in every row.",
    "redundant": "It copies another column.",
}
_ROLES = {
    "group": "It keeps related rows together.",
    "weight": "It says how much each row counts.",
    "folds": "It says which rows to hold back together.",
    "baseline": "It holds your own predictions, to compare with.",
}


def _heading(finding: Finding) -> tuple[Tone, str]:
    return _TITLES.get(finding.code, ("care", finding.code.replace("_", " ").capitalize()))


def notices(findings: Sequence[Finding], discretion: Discretion) -> list[Block]:
    """Mere notes come last, since a page folds away all but the first few."""
    found = []
    for finding in sorted(findings, key=lambda each: _heading(each)[0] == "plain")[:_MOST_FINDINGS]:
        tone, title = _heading(finding)
        remedy = discretion.text(finding.remedy, finding.columns)
        found.append(Notice(tone, title, discretion.message(finding), remedy))
    more = len(findings) - len(found)
    return [*[Notices(found)] * bool(found), *[Text(f"And {more:,} more, which --json lists.")] * bool(more)]


def soundness(
    model: Model,
    profile: Profile,
    findings: Sequence[Finding],
    discretion: Discretion,
    targets: Collection[str],
) -> list[Block]:
    """`profile` is of all the columns in use, which for several targets are more than one model's."""
    found = [each for each in findings if each.code != "no_skill"]
    checks = "leaks, repeated rows, identifiers, unreadable cells and uneven classes"
    outcome = f"found {counted(len(found), 'thing')} to know" if found else "found nothing"
    columns, used = profile.schema.columns, {*profile.schema.names, *targets}
    reasons = {name: _DROPPED[f.code] for f in findings if f.code in _DROPPED for name in f.columns}
    reasons |= {getattr(model.roles, role): why for role, why in _ROLES.items()}
    unchosen = model.selection.shares if model.selection else ()
    left_out = [
        (
            name,
            reasons.get(name)
            or ("Selection did not keep it." if name in unchosen else "It was set aside on request."),
        )
        for name in profile.schema.inputs
        if name not in used
    ]
    rows = [
        (
            column.name,
            column.kind,
            "" if column.name in model.subject_columns else _held(column, profile, at),
            percent(float(profile.shares[at, -1])),
        )
        for at, column in enumerate(columns[:_MOST_COLUMNS])
    ]
    cut = f"The first {_MOST_COLUMNS:,} are listed."
    header = ["Column", "Kind", "Most rows hold", "Missing"]
    return [
        Text(
            f"The checks for {checks} {outcome}. They cannot tell whether the rows were gathered well.",
            "lead",
        ),
        *notices(found, discretion),
        Listing(
            f"{counted(len(columns), 'column')} used", header, rows, [3], cut * (len(columns) > len(rows)), 6
        )
        if columns
        else Text("No column was left to learn from."),
        Listing(
            f"{counted(len(left_out), 'column')} left out",
            ["Column", "Why"],
            left_out[:_MOST_COLUMNS],
            note=cut * (len(left_out) > _MOST_COLUMNS),
            shown=6,
        )
        if left_out
        else Text("No column was left out.", "aside"),
    ]


def _held(column: Column, profile: Profile, at: int) -> str:
    if column.kind == "category":
        return f"one of {counted(len(column.levels), 'value')}"
    if column.kind == "text":
        return "free text"
    if profile.rows * profile.shares[at, :BINS].sum() < _ROWS_FOR_DECILES:
        return ""
    ends = profile.edges[at, [0, -1]]
    if column.kind == "date":
        return " to ".join(
            dict.fromkeys(map(str, ends.astype("int64").astype("datetime64[D]").astype("datetime64[M]")))
        )
    whole = (ends == ends.round()).all() and abs(ends).max() < 10_000
    return " to ".join(dict.fromkeys(f"{end:.0f}" if whole else amount(end) for end in ends))
