"""What did it learn?"""

from collections.abc import Mapping
from dataclasses import replace

from foldwise.explain.friedman_h import Interactions
from foldwise.model.effect import Effect
from foldwise.model.explanation import MOST_DRAWN, Importance
from foldwise.model.model import Model
from foldwise.report.parts import Block, Figure, Listing, Missing, Picker, Text
from foldwise.report.privacy import Discretion
from foldwise.report.words import amount, quoted

QUESTION = "What did it learn?"
NOT_CAUSES = Text(
    "These are patterns that the model uses. They do not show that one thing causes another.", "lead"
)
_REMEDY = "The command “foldwise explain” works it out from the run and a table."
_MOST_PAIRS = 6


def learned(model: Model, discretion: Discretion, most_effects: int | None = None) -> list[Block]:
    found = model.explanation
    if not found or not found.importance:
        return [Missing("Importance, effects and interactions", _why_not(model))]
    leading = dict(list(found.effects.items())[:most_effects])
    pairs = found.interactions
    if pairs is None:
        why = (
            "They need two columns." if len(model.features) < 2 else f"There was no time for them. {_REMEDY}"
        )
        together: Block = Missing("Columns that act together", why)
    else:
        scale = next(iter(found.effects.values())).scale if found.effects else "the prediction"
        strengths, sizes = ({(a, b): each[at] for a, b, *each in pairs} for at in (0, 1))
        together = interactions(Interactions(strengths, {}, sizes, scale))  # type: ignore[arg-type]
    return [
        NOT_CAUSES,
        importance(found.importance, discretion),
        effects(leading, discretion, wide=False),
        together,
        *importance_table(found.importance),
    ]


def importance(found: Importance, discretion: Discretion) -> Figure:
    reading = "The further right a column lies, the more the model needs it; a bar on the tick may be luck."
    note = discretion.text(found.note, found.names)
    if len(found.names) > MOST_DRAWN:
        note = f"The leading {MOST_DRAWN} of {len(found.names):,}. {note}"
    return Figure(replace(found, note=note).plot(), reading, "Which columns matter")


def importance_table(found: Importance) -> list[Block]:
    if len(found.names) <= MOST_DRAWN:
        return []
    lines = zip(found.names[:1000], found.values, found.low, found.high, strict=False)
    rows = [
        (name, amount(value, 2), f"{amount(low, 2)} to {amount(high, 2)}") for name, value, low, high in lines
    ]
    return [
        Listing(
            "Importance, column by column", ["Column", "Importance", "95% interval"], rows, [1, 2], shown=0
        )
    ]


def effects(found: Mapping[str, Effect], discretion: Discretion, wide: bool = True) -> Block:
    if not found:
        return Missing("The effect of a column", f"Free text has none, and others need time. {_REMEDY}")
    return Picker(
        "Effect of the column", {name: [effect(each, discretion)] for name, each in found.items()}, wide=wide
    )


def effect(found: Effect, discretion: Discretion) -> Block:
    names = [axis.name for axis in found.axes]
    if any(name in discretion.subjects for name in names):
        why = "Its values seem to identify people or things, so they are not shown."
        return Missing(f"The effect of {quoted(names[0])}", why)
    chart = replace(discretion.effect(found), note=discretion.text(found.note, names)).plot()
    if len(names) > 1:
        return Figure(chart, "Each square's colour is the effect of that pair of values.", least=380)
    bold = "The dots show" if found.axes[0].kind == "category" else "The thick line shows"
    reading = f"{bold} how the prediction moves on average as this column changes"
    single = found.method == "ice" or found.curves is not None
    reading += ", and each thin line does so for one row (ICE)." if single else "."
    return Figure(chart, reading, f"How {quoted(names[0])} moves the prediction")


def interactions(found: Interactions) -> Block:
    title = "Columns that act together"
    pairs = {pair: h for pair, h in list(found.pairs.items())[:_MOST_PAIRS] if found.sizes[pair] > 0}
    if not pairs:
        return Missing(
            title, "None were found: among the leading columns, each one's effect simply adds to the rest."
        )
    reading = "A longer bar means that the effect of one column depends more on the other (Friedman's H)."
    return Figure(replace(found, pairs=pairs).plot(), reading, title, wide=True)


def _why_not(model: Model) -> str:
    if not model.features:
        return "The model uses no column."
    if model.summary.interrupted:
        return f"The fit was stopped before it measured them. {_REMEDY}"
    cause = (
        "The fit had no time or no held-back rows for"
        if model.explanation
        else "This kind of fit does not measure"
    )
    return f"{cause} them. {_REMEDY}"
