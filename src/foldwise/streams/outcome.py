"""From the state of a stream to a model like any other."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.audit.drift import Profile
from foldwise.combine.conformal import Conformal
from foldwise.combine.ensemble import Ensemble, Member
from foldwise.combine.threshold import Rule
from foldwise.data.findings import Finding, counted, listed, urgent_first
from foldwise.data.hashing import row_hashes
from foldwise.data.roles import Roles
from foldwise.metrics.calibration import Calibration
from foldwise.metrics.predictions import Predictions
from foldwise.model.seen import OutOfFold, Seen
from foldwise.model.streamed import Prequential, StreamModel, StreamRecord
from foldwise.model.summary import Standing, Summary
from foldwise.stats.units import Units
from foldwise.streams.course import Course
from foldwise.streams.refitted import Refitted
from foldwise.streams.scores import best_rivals, judged, scores_of

_STRETCHES, _FEWEST_IN_A_STRETCH = 128, 50
# After a recovery, the new model's own rows speak for it once there are this many.
_ROWS_TO_JUDGE = 1000


def model_of(course: Course, table: str, rows: tuple[int, int], seconds: float, stopped: bool) -> StreamModel:
    """`rows` counts those that this run learned, and those that it skipped as already learned."""
    assert course.pupil is not None
    past, choices, record = course.past, course.choices, _record(course, *rows)
    X, y = past.split(course.window.last())
    scored, values = len(course.values), course.values.last()
    values = values if course.classes else values[:, 0]
    decisions = values.argmax(axis=1) if course.classes else None
    held = OutOfFold(
        np.arange(course.rows - scored, course.rows), np.full(scored, -1), y[-scored:], values, decisions
    )
    recent = Predictions(held.y, values).take(np.arange(scored)[-record.recent_rows :])
    verdict = next(iter(record.recent.values()))
    summary = Summary(
        table=table,
        rows=course.rows,
        higher_is_better=False,
        resampling=f"the last {counted(len(recent), 'row')} of a stream, each scored before it was learned",
        estimate=verdict.estimate,
        baseline=verdict.baseline,
        advantage=verdict.advantage,
        leaderboard=(
            Standing(choices.learner, choices.learner, verdict.estimate.value, 1, seconds, 0, "done", {}),
        ),
        findings=_findings(course, verdict),
        refitted=True,
        interrupted=stopped,
        seed=choices.seed,
        seconds=seconds,
    )
    known_X, known_y = past.split(_remembered(course))
    return StreamModel(
        schema=past.schema,
        target=course.vocabulary.target,
        roles=Roles(),
        ensemble=Ensemble((Member(choices.learner, None, 1.0, course.pupil.fitted()),)),
        calibration=Calibration(),
        rule=Rule(),
        costs=None,
        conformal=Conformal.of(recent, Units.of(len(recent), times=np.arange(len(recent)))),
        error_size=None,
        constant=np.bincount(y, minlength=course.classes) / len(y) if course.classes else np.array(y.mean()),
        profile=Profile.of(past.schema, X),
        seen=Seen.of(known_X, known_y, np.arange(len(known_y))[-scored:], copied=False),
        held=held,
        summary=summary,
        stream=record,
    )


def _remembered(course: Course) -> Floats:
    """Any rows of the last refit that have left the window, and then the window's."""
    window = course.window.last()
    if not isinstance(course.pupil, Refitted) or course.pupil.taught is None:
        return window
    taught = course.pupil.taught
    return np.concatenate([taught[~np.isin(row_hashes(taught), row_hashes(window))], window])


def _record(course: Course, new_rows: int, known_rows: int) -> StreamRecord:
    choices, timeline, classes = course.choices, course.timeline, course.classes
    in_office = course.rows - course.recoveries[-1].replaced if course.recoveries else course.rows
    recent = course.losses.last(max(in_office, _ROWS_TO_JUDGE))
    means, counts = timeline.cells(int(np.clip(timeline.rows // _FEWEST_IN_A_STRETCH, 2, _STRETCHES)))
    theirs = means[:, best_rivals(timeline.sums.sum(axis=0), classes), [0, 1]]
    return StreamRecord(
        learner=choices.learner,
        approach=choices.approach,
        window=len(course.window.cells),
        detector=choices.drift,
        rows=course.rows,
        scored=timeline.rows,
        new_rows=new_rows,
        known_rows=known_rows,
        bad_lines=course.notes.bad_lines,
        unlabelled=course.notes.unlabelled,
        alarms=course.alarms,
        recovered=course.recovered,
        recoveries=course.recoveries,
        overall=judged(*timeline.cells(), classes),
        recent=judged(recent, np.ones(len(recent)), classes),
        recent_rows=len(recent),
        class_rows=course.class_rows.copy(),
        ends=course.rows - timeline.rows + np.cumsum(counts).astype(np.int64),
        curve=scores_of(np.stack([means[:, 0], theirs], axis=1), classes),
    )


def _findings(course: Course, verdict: Prequential) -> tuple[Finding, ...]:
    target = course.vocabulary.target
    found = course.notes.findings(target.name)
    if not verdict.advantage.low > 0:
        message = f"On recent rows the model cannot be shown to do better than guessing from {verdict.by}."
        remedy = "Do not rely on it. More rows, other columns or another --learner may help."
        found.append(Finding("no_skill", (), message, {"advantage": verdict.advantage.to_dict()}, remedy))
    if rows := course.arrivals:
        late = target.classes[course.classes - len(rows) : course.classes]
        message = (
            f"New in {target.name!r}, from row {rows[0]:,} on: {listed(map(str, late))}. "
            "The first row of a new class is scored as a sure miss."
        )
        evidence = {"classes": late, "rows": rows}
        found.append(
            Finding("late_class", (target.name,), message, evidence, "Check that none is a misspelling.")
        )
    if course.challenger:
        message = (
            f"The errors rose from about row {course.challenger.pupil.since + 1:,}, and no model fitted "
        )
        remedy = "The scores from before then may not hold."
        found.append(Finding("drift", (), message + "since then has yet done better.", {}, remedy))
    if isinstance(course.pupil, Refitted) and course.pupil.failure:
        message = (
            f"The last refit failed ({course.pupil.failure}), so this is an earlier model or a constant."
        )
        found.append(Finding("not_refitted", (), message, {}, "Try another --learner or a larger --window."))
    return urgent_first(found)
