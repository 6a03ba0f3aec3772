"""A status for every edited hunk and every broken line."""

from collections.abc import Mapping, Sequence

from worker.impact.findings import Finding
from worker.proof.claims import Edit
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.hunks import Hunk, follow, hunks_in
from worker.proof.runs.coverage import Gate
from worker.proof.source.statements import Step
from worker.run import Site, SiteStatus

Place = tuple[str, int]


def sites_of(
    fix: Fix,
    gate: Gate,
    doubts: list[Doubt],
    left: list[Finding],
    mended: list[Step],
    edits: Sequence[Edit],
    reasons: Mapping[Place, str],
) -> list[Site]:
    """`left` are the lines that are still broken, and `mended` those that an edit elsewhere has mended."""
    unfixed = {(each.path, each.line): reasons.get((each.path, each.line), each.message) for each in reversed(left)}
    spans = [(hunk.path, span_of(hunk)) for hunk in fix.hunks] + [(step.path, step.lines) for step in mended]
    held: dict[int, list[Doubt]] = {index: [] for index in range(len(spans))}
    for doubt in doubts:
        for index in _nearest(fix, spans, doubt):
            held[index].append(doubt)
    made = [(edit, _lines_made(fix, edit)) for edit in edits]
    sites = []
    for index, (path, lines) in enumerate(spans):
        own = [edit for edit, places in made if any((path, line) in places for line in lines)]
        if not own and index < len(fix.hunks):
            own = [edit for edit, places in made if any(path == each for each, _ in places)][-1:]
        still = [unfixed.pop((path, line)) for line in lines if (path, line) in unfixed]
        status, reason = _status(held[index], still, own) or (SiteStatus.VERIFIED, _why_verified(gate, path, lines))
        sites.append(
            Site(
                path=path,
                line=_line_in_head(fix, path, lines.start),
                status=status,
                reason=reason,
                by=own[-1].by if own else None,
                change=" ".join(dict.fromkeys(edit.summary for edit in own)),
                sources=list(dict.fromkeys(url for edit in own for url in edit.sources)),
                in_tests=fix.is_test(path),
                expectation=next((doubt.expectation for doubt in held[index] if doubt.expectation), None),
            )
        )
    for (path, line), reason in unfixed.items():
        status, line = SiteStatus.NEEDS_A_PERSON, _line_in_head(fix, path, line)
        sites.append(Site(path=path, line=line, status=status, reason=reason, in_tests=fix.is_test(path)))
    return sorted(sites, key=lambda site: (site.in_tests, site.path, site.line))


def span_of(hunk: Hunk) -> range:
    return hunk.new or range(hunk.new.start, hunk.new.start + 1)


def _status(doubts: list[Doubt], still_broken: list[str], edits: list[Edit]) -> tuple[SiteStatus, str] | None:
    faults = [doubt.text for doubt in doubts if doubt.fault]
    gaps = [doubt.text for doubt in doubts if doubt.check is Name.COVERAGE]
    ranked = sorted(doubts, key=lambda doubt: (not doubt.expectation, list(Name).index(doubt.check)))
    reviews = [doubt.text for doubt in ranked if doubt.check is not Name.COVERAGE] + [e.doubt for e in edits if e.doubt]
    for status, texts in (
        (SiteStatus.NEEDS_A_PERSON, faults + still_broken),
        (SiteStatus.NEEDS_REVIEW, reviews),
        (SiteStatus.NOT_COVERED, gaps),
    ):
        if texts:
            return status, texts[0]
    return None


def _why_verified(gate: Gate, path: str, lines: range) -> str:
    if gate.fix.is_dependency_file(path):
        return "It installs, and passing tests load what it names."
    steps = [duty.step for duty in gate.duties if duty.step.path == path and duty.step.overlaps(lines)]
    if test := gate.witness(steps):
        return f"`{test}` runs it and passes."
    if steps:
        return "It runs on import, and the tests that import it pass."
    return "It adds nothing to run, and takes away nothing that is used."


def _nearest(fix: Fix, spans: list[tuple[str, range]], doubt: Doubt) -> list[int]:
    """The sites within the doubt's statement, or else the closest in its file."""
    step = fix.new.step_at(doubt.path, doubt.line)
    lines = step.lines if step else range(doubt.line, doubt.line + 1)
    distances = {
        index: max(span.start - lines[-1], lines.start - span[-1], 0)
        for index, (path, span) in enumerate(spans)
        if path == doubt.path
    }
    least = min(distances.values(), default=0)
    return [index for index, distance in distances.items() if distance == least]


def _lines_made(fix: Fix, edit: Edit) -> set[Place]:
    return {
        (path, follow(edit.after, fix.tree, path, line))
        for path in edit.before.changed_paths(edit.after)
        for hunk in hunks_in(edit.before, edit.after, path)
        for line in span_of(hunk)
    }


def _line_in_head(fix: Fix, path: str, line: int) -> int:
    return follow(fix.tree, fix.job.head, path, line)
