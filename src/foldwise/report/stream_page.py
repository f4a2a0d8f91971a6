"""The page of `stream`."""

from foldwise.data.findings import counted
from foldwise.model.streamed import Prequential, StreamModel
from foldwise.report import answer, soundness
from foldwise.report.parts import Block, Facts, Figure, Listing, Page, Section, Text, Tiles
from foldwise.report.privacy import Discretion
from foldwise.report.words import glossed, quoted, score, span, tile

_KEY = Text(
    "Every row was predicted before it was learned. Each range is a 95% interval, from how the score varied "
    "between blocks of time. “Guessing” is the best of several ways to guess from earlier outcomes alone.",
    "aside",
)


def stream_page(model: StreamModel) -> Page:
    record = model.stream
    found = [each for each in model.findings if each.code != "no_skill"]
    data = soundness.notices(found, _discretion(model)) or [Text("Every line could be read.", "lead")]
    run = {
        "Learner": record.method,
        "Drift detector": record.detector,
        "Rows learned": f"{record.rows:,}",
        "Rows scored": f"{record.scored:,}",
        "Rows with no outcome": f"{record.unlabelled:,}",
        "Bad lines": f"{record.bad_lines:,}",
        "Seed": str(model.summary.seed),
    }
    return Page(
        f"Predicting {model.target.name} from a stream",
        [model.summary.table, counted(record.rows, "row"), counted(len(model.features), "column")],
        [
            Section("Verdict", answer.QUESTION, stream_answer(model)),
            Section("Over time", "How did it do along the way?", _over_time(model)),
            Section("Drift", "Did the pattern change?", _drift(model)),
            Section("Data", soundness.QUESTION, data),
            Section("Run", "What was run?", [Facts(run)]),
        ],
        "It holds no rows of the stream.",
    )


def stream_answer(model: StreamModel) -> list[Block]:
    record = model.stream
    verdict, everyday = record.recent.values()
    changed = [f"The pattern last changed near row {each.began:,}." for each in record.recoveries[-1:]]
    how = "was right {} of the time" if model.target.classes else "was off by {} on average"
    return [
        *answer.banners(model.findings, _discretion(model), changed),
        Text(
            f"On the last {counted(record.recent_rows, 'row')} of {quoted(model.target.name)}, it "
            f"{how.format(score(everyday.estimate))} ({span(everyday.estimate)}). "
            f"Guessing from {everyday.by} {how.format(score(everyday.baseline))}.",
            "lead",
        ),
        Text(
            "That holds for the next rows while the pattern stays the same. The saved model no longer "
            "learns, so it falls behind if the pattern moves.",
            "lead",
        ),
        Tiles(
            [
                tile(everyday.estimate, everyday.baseline.value),
                tile(verdict.estimate, verdict.baseline.value, "The verdict goes by this."),
            ]
        ),
        _KEY,
    ]


def _over_time(model: StreamModel) -> list[Block]:
    record = model.stream

    def row(name: str, each: Prequential) -> list[str]:
        return [glossed(name)[0], score(each.estimate), span(each.estimate), score(each.baseline), each.by]

    header = ["Measure", "Score", "95% interval", "Guessing", "Guessing from"]
    title = f"Over all {counted(record.scored, 'scored row')}, from the very start"
    figures = [
        Figure(
            record.plot(name),
            f"{'Higher' if name == 'accuracy' else 'Lower'} is better.  Each point is a stretch of rows.",
            glossed(name)[0],
        )
        for name in reversed(record.overall)
    ]
    return [*figures, Listing(title, header, [row(*each) for each in record.overall.items()], [1, 2, 3])]


def _drift(model: StreamModel) -> list[Block]:
    record = model.stream
    if record.detector == "none":
        return [Text("Drift was not watched for.", "lead")]
    if not record.alarms:
        return [Text("The errors never rose by more than chance would explain.", "lead")]
    said = (
        f"The errors rose {counted(record.alarms, 'time')}. On each rise, a new model learned from the rows "
        f"since then, beside the old one. It did better and took over {counted(record.recovered, 'time')}."
    )
    rows = [
        [f"{row:,}" for row in (each.began, each.noticed, each.replaced)] for each in record.recoveries[::-1]
    ]
    header = ["Began near row", "Noticed at row", "New model from row"]
    return [Text(said, "lead"), *[Listing("Drifts, latest first", header, rows, [0, 1, 2])] * bool(rows)]


def _discretion(model: StreamModel) -> Discretion:
    names = [model.summary.table, model.target.name, *model.schema.inputs]
    return Discretion.of(names, [*map(str, model.target.classes)], model.stream.class_rows.tolist())
