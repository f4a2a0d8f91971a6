"""The page of a fitted model, of one target or of several."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from foldwise.data.findings import counted
from foldwise.data.memory import UNNAMED
from foldwise.evaluation.evidence import Evidence
from foldwise.metrics.predictions import Predictions
from foldwise.model.many import ManyTargets
from foldwise.model.model import Model
from foldwise.report import answer, learned, mistakes, soundness, tried
from foldwise.report.parts import Block, Listing, Missing, Page, Picker, Section, Text, Tiles
from foldwise.report.privacy import Discretion
from foldwise.report.words import glossed, quoted, score, several, span, spelling, tile, with_span
from foldwise.stats.units import Units

# What keeps a page of several targets small and quick.
MOST_TARGETS, _EFFECTS = 6, 12


def model_page(model: Model) -> Page:
    discretion = discretion_for(model)
    data = soundness.soundness(model, model.profile, model.findings, discretion, ())
    return Page(
        f"Predicting {model.target.name}",
        _about(model, len(model.features)),
        [
            Section("Verdict", answer.QUESTION, answer.answer(model, discretion)),
            Section("Data", soundness.QUESTION, data),
            Section("Mistakes", mistakes.QUESTION, _mistakes(model, 1)),
            Section("Patterns", learned.QUESTION, learned.learned(model, discretion)),
            Section("Search", tried.QUESTION, list(tried.tried(model, discretion))),
            tried.repeating(model.recipe, model.summary.seed),
        ],
    )


def many_page(many: ManyTargets) -> Page:
    first, shown, discretion = many.models[0], many.models[:MOST_TARGETS], _discretion_for_all(many)
    rest = Text(
        f"Only the first {len(shown)} targets are drawn here. For a full page of any one, "
        "run “foldwise report RUN --target NAME --out FILE”.",
        "aside",
    )

    def each(blocks: Callable[[Model], Iterable[Block]]) -> list[Block]:
        choices = {model.target.name: list(blocks(model)) for model in shown}
        return [Picker("Target", choices, linked=True), *[rest] * (len(many.models) > len(shown))]

    data = soundness.soundness(first, many.profile, many.findings, discretion, many.targets)
    most = _EFFECTS // len(shown)
    return Page(
        f"Predicting {several(many.targets, 3)}",
        _about(first, len(many.features)),
        [
            Section("Verdict", answer.QUESTION, many_answer(many)),
            Section("Data", soundness.QUESTION, data),
            Section("Mistakes", mistakes.QUESTION, each(lambda model: _mistakes(model, len(shown)))),
            Section(
                "Patterns", learned.QUESTION, each(lambda m: learned.learned(m, discretion_for(m), most))
            ),
            Section("Search", tried.QUESTION, each(lambda model: tried.tried(model, discretion_for(model)))),
            tried.repeating(many.recipe, first.summary.seed),
        ],
    )


def many_answer(many: ManyTargets) -> list[Block]:
    first, scores, count = many.models[0], many.scores, len(many.models)
    skilled = [all(each.code != "no_skill" for each in model.findings) for model in many.models]
    partly = f"it beats guessing on {sum(skilled)} of {count} targets" * any(skilled)
    what = f"{count} {'labels' if first.target.classes else 'numbers'}"
    how = "along a chain, where each draws on those before it" if many.chained else "each with its own model"
    if "hamming_loss" in scores:
        said = (
            f"On new rows, it gets about {with_span(scores['hamming_loss'])} of the labels wrong, against "
            f"{score(many.baseline)} for guessing. Every label is right in "
            f"{score(scores['subset_accuracy'])} of rows."
        )
    else:
        said = (
            f"On new rows, it accounts for about {with_span(many.estimate)} of a target's "
            "variation, on average."
        )
    rows = []
    for model, beats in zip(many.models, skilled, strict=True):
        name = "accuracy" if model.target.classes else "mae"
        found, blind = model.estimate, model.baseline.value
        if model.review:
            found, blind = model.review.scores[name], model.review.baselines[name]
        rows.append(
            (
                model.target.name,
                score(found),
                span(found),
                spelling(found.metric)(blind),
                "yes" if beats else "not shown",
            )
        )
    header = ["Target", glossed(found.metric)[0], "95% interval", "Guessing", "Beats guessing"]
    note = f"The last column goes by {glossed(first.metric)[0].lower()}, which the search aimed at."
    tested = [] if not many.test else [many.test]
    return [
        *answer.banners(many.findings, _discretion_for_all(many), skilled=partly),
        Text(f"It predicts {what}, {how}. It learned from {counted(first.summary.rows, 'row')}.", "lead"),
        Text(said, "lead"),
        Text(answer.scope(first), "lead"),
        Tiles([tile(found, many.baselines[name].value) for name, found in scores.items()]),
        *(
            Text(
                f"On the separate test file of {counted(test['rows'], 'row')}. {glossed(test['metric'])[0]}: "
                f"{spelling(test['metric'])(test['estimate']['value'])}."
            )
            for test in tested
        ),
        Listing("Each target", header, rows, [1, 2, 3], note),
        answer.KEY,
    ]


def discretion_for(model: Model) -> Discretion:
    names = [*model.schema.inputs, *model.features, model.target.name, model.summary.table]
    rows = model.review.class_rows if model.review else (model.constant * model.summary.rows).ravel().tolist()
    return replace(Discretion.of(names, model.target.classes, rows), subjects=model.subject_columns)


def _discretion_for_all(many: ManyTargets) -> Discretion:
    each = [discretion_for(model) for model in many.models]
    labels = [(label, at in own.rare) for own in each for at, label in enumerate(own.classes)]
    rare = {at for at, (_, is_rare) in enumerate(labels) if is_rare}
    return Discretion({name for own in each for name in own.names}, [label for label, _ in labels], rare)


def _about(model: Model, columns: int) -> list[str]:
    table = model.summary.table
    size = [counted(model.summary.rows, "row"), counted(columns, "column")]
    return [*[table] * (table != UNNAMED), *size, *([model.recipe.date] if model.recipe else [])]


def _mistakes(model: Model, sharing: int) -> list[Block]:
    if not (review := model.review):
        return [Missing(f"The mistakes in {quoted(model.target.name)}", "This model was saved without them.")]
    held = model.held
    predictions = Predictions(held.y, held.values, held.decisions, review.weights, model.target.positive)
    units = Units(review.unit_kind, int(review.units.max()) + 1, review.units)
    evidence = Evidence(
        model.target,
        predictions,
        units,
        threshold=model.rule.threshold,
        costs=model.costs,
        coverage=review.coverage,
    )
    blocks = mistakes.mistakes(evidence, discretion_for(model), sharing)
    asides = [each for each in blocks if isinstance(each, Text)]
    return [
        *(each for each in blocks if not isinstance(each, Text)),
        mistakes.weak_spots(review.weak_spots),
        *asides,
    ]
