"""`fix`, `verify` and `bumps`."""

import os
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NoReturn

import click

if TYPE_CHECKING:
    from config.engine import EngineSettings
    from worker.job import Options
    from worker.run import Run

EXIT_STATUS = {"needs-review": 1, "broken": 1, "unverified": 3}
REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*==\s*(\d[\w.!+-]*)")

path_argument = click.argument("path", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
base_option = click.option("--base", required=True, metavar="REF", help="The branch that the bump targets.")
head_option = click.option("--head", required=True, metavar="REF", help="The commit or branch with the bump.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on standard output.")
fresh_option = click.option("--fresh", is_flag=True, help="Reuse no earlier test run, scan or repair.")
html_option = click.option(
    "--html", type=click.Path(dir_okay=False, writable=True, path_type=Path), help="Write the run's page to this file."
)


@click.command()
@path_argument
@click.argument("requirement", metavar="[NAME==VERSION]", required=False)
@click.option("--base", metavar="REF", help="The branch that the bump targets.")
@click.option("--head", metavar="REF", help="The commit or branch with the bump.")
@click.option("--apply", is_flag=True, help="Write the patch to PATH.")
@click.option("--no-model", is_flag=True, help="Call no model, even if one is configured.")
@click.option("--no-playbooks", is_flag=True, help="Use no playbook rules.")
@fresh_option
@html_option
@json_option
def fix(
    path: Path,
    requirement: str | None,
    base: str | None,
    head: str | None,
    apply: bool,
    no_model: bool,
    no_playbooks: bool,
    fresh: bool,
    html: Path | None,
    as_json: bool,
) -> None:
    """Repair a bump and prove the repair. Give --base and --head, or NAME==VERSION to make the bump too."""
    pin = REQUIREMENT.fullmatch(requirement or "")
    if requirement and not pin:
        raise click.UsageError(f"Write the bump as NAME==VERSION, such as pydantic==2.14.2, not {requirement}.")
    if not (bool(base) == bool(head) != bool(pin)):
        raise click.UsageError("Give either both --base and --head, or NAME==VERSION.")
    from worker import pipeline

    def job(options: "Options") -> "Run":
        if pin:
            return pipeline.fix_requirement(path, pin[1], pin[2], options)
        return pipeline.fix(path, base or "", head or "", options)

    run = _with_progress(job, html, use_model=not no_model, use_playbooks=not no_playbooks, fresh=fresh)
    refusal = _apply(run, path, from_root=not pin) if apply and run.patch else None
    _finish(run, as_json, html, applied=apply and bool(run.patch) and not refusal, refusal=refusal)


@click.command()
@path_argument
@base_option
@head_option
@click.option("--patch", type=click.File("rb"), help="A fix to apply to the head first; - reads standard input.")
@fresh_option
@html_option
@json_option
def verify(
    path: Path, base: str, head: str, patch: BinaryIO | None, fresh: bool, html: Path | None, as_json: bool
) -> None:
    """Prove anyone's fix, whether it is in the head or in a patch."""
    from worker import pipeline

    content = patch.read() if patch else b""
    run = _with_progress(lambda options: pipeline.verify(path, base, head, options, content), html, fresh=fresh)
    _finish(run, as_json, html)


@click.command()
@path_argument
@base_option
@head_option
@click.option("--python", default="3.11", show_default=True, help="The version for which markers are answered.")
@json_option
def bumps(path: Path, base: str, head: str, python: str, as_json: bool) -> None:
    """List what moved. Installs and runs nothing."""
    if not re.fullmatch(r"3\.\d+(\.\d+)?", python):
        raise click.UsageError(f"--python takes a version such as 3.11, not {python}.")
    from worker.bumps import read_bumps
    from worker.report.terminal import print_bumps
    from worker.run import CannotVerify, Run
    from worker.workspace import UsageError, change_between, commit_id, workspace

    try:
        commits = commit_id(path, base), commit_id(path, head)
        with workspace(_settings(), path) as store:
            change = change_between(store, path, *commits)
            run = Run(bumps=read_bumps(change.before, change.head, python))
    except UsageError as error:
        raise click.UsageError(str(error)) from error
    except CannotVerify as error:
        _finish(Run(reason=str(error)), as_json, None)
    if as_json:
        click.echo(run.model_dump_json(include={"format", "bumps"}, indent=1))
    else:
        print_bumps(run.bumps)


def _settings() -> "EngineSettings":
    """The model's are read too, so that a typing error does not surface in the middle of a run."""
    from config.engine import EngineSettings
    from config.environment import ConfigurationError, load
    from config.model import load_model_settings, load_source_settings

    try:
        load_model_settings()
        load_source_settings()
        settings = load(EngineSettings)
        settings.prepare_home()
        return settings
    except ConfigurationError as error:
        raise click.UsageError(str(error)) from error


def _with_progress(
    job: Callable[["Options"], "Run"],
    html: Path | None,
    *,
    use_model: bool = False,
    use_playbooks: bool = True,
    fresh: bool = False,
) -> "Run":
    from worker.job import Options
    from worker.report.terminal import progress
    from worker.run import Log, Run
    from worker.workspace import UsageError

    if html and not (html.parent.is_dir() and os.access(html.parent, os.W_OK)):
        raise click.UsageError(f"{html.parent} is not a folder that the page can be written to.")
    settings = _settings()
    click.get_current_context().call_on_close(lambda: _prune(settings))
    try:
        with progress() as on_event:
            return job(Options(settings, use_model, use_playbooks, fresh=fresh, on_event=on_event))
    except UsageError as error:
        raise click.UsageError(str(error)) from error
    except Exception as error:  # a crash would exit with 1, which scripts read as a verdict
        log = Log(title="greenbump's own error", command="", excerpt=traceback.format_exc())
        return Run(reason=f"greenbump failed with `{type(error).__name__}: {error}`. Please report it.", logs=[log])


def _prune(settings: "EngineSettings") -> None:
    """After the result is printed. Its exit status stands whatever happens here."""
    from worker.cache import prune

    try:
        prune(settings)
    except OSError as error:
        click.echo(f"The cache could not be pruned: {error}", err=True)


def _apply(run: "Run", path: Path, from_root: bool) -> str | None:
    """Writes all of the patch or none of it, and says why if none."""
    from worker.trees import GitError
    from worker.workspace import apply_patch

    if run.checks and not run.patch_is_sound:
        return "it fails an integrity check"
    try:
        apply_patch(path, run.patch, run.head if from_root else None)
    except GitError as error:
        return str(error)
    return None


def _finish(
    run: "Run", as_json: bool, html: Path | None, applied: bool = False, refusal: str | None = None
) -> NoReturn:
    if as_json:
        click.echo(run.model_dump_json(indent=1))
    else:
        from worker.report.terminal import print_run

        print_run(run, applied=applied)
    if html:
        from worker.report.html import render_page

        html.write_text(render_page(run), encoding="utf-8")
    if refusal:
        click.echo(f"The patch was not applied: {refusal}.", err=True)
    sys.exit(EXIT_STATUS.get(run.verdict, 2 if refusal else 0))
