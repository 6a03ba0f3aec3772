"""A run in GitHub's Markdown, a function per section. A section with nothing to say is the empty string."""

from worker.report import wording
from worker.report.diff import parse_patch, patch_size
from worker.report.gfm import JOINER, code, escape, fence, fold, join, link, plain, prose, table
from worker.report.text import visible
from worker.run import Run, Site, SiteStatus

MAX_TITLE = 200
MAX_LISTED_TESTS = 20
_MARKS: dict[wording.Tone, str] = {"good": "✅", "warn": "⚠️", "bad": "❌"}


def title(run: Run) -> str:
    """One line of plain text, for the title of a check run."""
    return plain(wording.headline(run), MAX_TITLE)


def summary(run: Run) -> str:
    """The verdict, its reason, and the tests behind it."""
    rows = [(row.label, row.text) for row in wording.suite_rows(run)]
    return join(
        f"**{escape(wording.headline(run))}**",
        prose(run.reason),
        table(("Sandbox run", "Tests"), rows) if rows else "",
        _still_lost(run),
    )


def bumps(run: Run) -> str:
    """Every package that moved, where the title could not name them all."""
    if len(run.bumps) <= wording.BUMPS_IN_HEADLINE:
        return ""
    rows = [(code(bump.name), code(bump.old or ""), code(bump.new or ""), code(bump.project)) for bump in run.bumps]
    return fold(f"{len(rows)} packages moved", table(("Package", "Old", "New", "Project"), rows))


def sites(run: Run) -> str:
    """A table is folded only if every line in it is verified."""
    blocks = []
    for heading, group in wording.site_groups(run):
        lines = table(("Where", "Status", "What", "Fixed by"), [_site_row(run, site) for site in group])
        unproven = any(site.status is not SiteStatus.VERIFIED for site in group)
        blocks.append(fold(f"{heading}: {wording.site_tally(group)}", lines, unfolded=unproven))
    changed = [(code(wording.place(site)), *map(code, site.expectation)) for site in run.sites if site.expectation]
    if changed:
        blocks += ["**Changed expectations**", table(("Where", "Old", "New"), changed)]
    return join(*blocks)


def diff(run: Run, *, unfolded: bool = False) -> str:
    if not run.patch:
        return ""
    block = fence(run.patch, "diff")
    inexact = JOINER in block or visible(run.patch) != run.patch
    warning = "Some characters could not be shown as they are. Do not copy this diff; take it from the run's page."
    label = f"Patch: {patch_size(parse_patch(run.patch))}"
    return fold(label, join(warning if inexact else "", block), unfolded=unfolded)


def sources(run: Run) -> str:
    """Numbered as the site table cites them."""
    items = []
    for number, (url, readings) in enumerate(wording.pages(run).items(), 1):
        origin = next((f", read in {prose(source.origin)}" for source in readings if source.origin), "")
        recovered = " (recovered by search)" if any(source.recovered for source in readings) else ""
        indent = " " * len(f"{number}. ")
        quotes = [f"{indent}> {quote}" for source in readings if (quote := prose(source.quote))]
        items.append(f"{number}. {link(url)}{origin}{recovered}\n" + f"\n{indent}>\n".join(quotes))
    return fold(f"Sources: {len(items)}", "\n".join(map(str.rstrip, items))) if items else ""


def integrity(run: Run) -> str:
    checks = wording.ranked_checks(run)
    if not checks:
        return ""
    rows = [(prose(check.name), _marked(wording.check_result(check)), prose(check.detail)) for check in checks]
    body = table(("Check", "Result", "Evidence"), rows)
    return fold(f"Integrity report: {wording.check_tally(run)}", body, unfolded=not checks[0].passed)


def blame(run: Run) -> str:
    return " ".join(map(prose, wording.blame_lines(run.blame))) if run.blame else ""


def recipe(run: Run) -> str:
    rows = [(code(part.project), escape(part.name), code(part.value), prose(part.origin)) for part in run.recipe]
    return fold("How it was installed and tested", table(("Project", "Part", "Value", "From"), rows)) if rows else ""


def notices(run: Run) -> str:
    items = ["- " + f"{code(wording.place(notice))} {prose(notice.text)}".strip() for notice in run.notices]
    return fold(f"Notices, none blocking: {len(items)}", "\n".join(items)) if items else ""


def usage(run: Run) -> str:
    spend = escape(wording.spend(run.usage))
    rows = [
        (code(call.model), prose(call.purpose), f"{call.input_tokens:,}", f"{call.output_tokens:,}")
        for call in run.usage.ledger
    ]
    return join(spend, fold("Ledger", table(("Model", "Purpose", "Tokens in", "Tokens out"), rows)) if rows else "")


def logs(run: Run) -> str:
    blocks = [join(prose(log.title), fence(f"$ {log.command}\n{log.excerpt}")) for log in run.logs]
    return fold(f"Logs: {len(blocks)}", join(*blocks)) if blocks else ""


def _still_lost(run: Run) -> str:
    if not run.still_lost:
        return ""
    items = [f"- {code(test)}" for test in run.still_lost[:MAX_LISTED_TESTS]]
    if len(run.still_lost) > len(items):
        items.append(f"- and {len(run.still_lost) - len(items):,} more")
    label = f"{wording.plural(len(run.still_lost), 'test')} still lost"
    return fold(label, "\n".join(items), unfolded=len(items) <= 5)


def _site_row(run: Run, site: Site) -> tuple[str, ...]:
    cited = list(map(str, wording.cited_by(run, site)))
    author = wording.AUTHORS[site.by] + (f" (source {', '.join(cited)})" if cited else "")
    what = "<br>".join(filter(None, (prose(site.change), prose(site.reason))))
    return code(wording.place(site)), _marked(site.status), what, author


def _marked(status: str) -> str:
    return f"{_MARKS[wording.TONES[status]]} {status}"
