"""What was wrong with a stream's lines and cells, counted in fixed memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from foldwise.archive import stored
from foldwise.audit.watch import with_later
from foldwise.data.findings import Finding, counted, listed
from foldwise.streams.parsing import BadLine

_EXAMPLES = 5
#: The findings whose counts add up over batches.
_COUNTED = ("stray_values", "skipped_rows")


@stored
@dataclass(eq=False)
class Notes:
    bad_lines: int = 0
    #: The numbers of the first few bad lines, and a clause about each.
    lines: tuple[int, ...] = ()
    examples: tuple[str, ...] = ()
    unlabelled: int = 0
    #: Rows that went by while the target had only one value.
    passed_over: int = 0
    #: The first finding of each kind, and the count in the later ones.
    firsts: dict[str, Finding] = field(default_factory=dict)
    later: dict[str, int] = field(default_factory=dict)

    def note(self, finding: Finding) -> None:
        kind = repr((finding.code, finding.columns, finding.evidence.get("what")))
        if self.firsts.setdefault(kind, finding) is not finding and finding.code in _COUNTED:
            self.later[kind] = self.later.get(kind, 0) + finding.evidence["count"]

    def bad(self, name: str, found: Sequence[BadLine]) -> list[str]:
        """Count them, and give the clauses about any that are among the first few."""
        self.bad_lines += len(found)
        found = found[: _EXAMPLES - len(self.lines)]
        clauses = [f"line {line} of {name} {fault}" for line, fault in found]
        self.lines, self.examples = (*self.lines, *dict(found)), (*self.examples, *clauses)
        return clauses

    def findings(self, target: str) -> list[Finding]:
        found = []
        if self.bad_lines:
            more = "; ..." if self.bad_lines > len(self.examples) else "."
            message = f"Skipped {counted(self.bad_lines, 'bad line')}: {'; '.join(self.examples)}{more}"
            evidence = {"count": self.bad_lines, "lines": self.lines}
            found.append(Finding("bad_lines", (), message, evidence, "They were neither scored nor learned."))
        if self.unlabelled:
            message = (
                f"{listed([target])} is missing in {counted(self.unlabelled, 'row')}. They are left out."
            )
            remedy = "If a blank has a meaning, such as 'no', write it in."
            found.append(Finding("missing_target", (target,), message, {"count": self.unlabelled}, remedy))
        if self.passed_over:
            message = f"The first {self.passed_over:,} rows were passed over, since {target!r} did not vary."
            found.append(Finding("one_outcome", (target,), message, {"count": self.passed_over}, ""))
        return found + [with_later(first, self.later.get(kind, 0)) for kind, first in self.firsts.items()]
