"""The `doctor` command."""

import sys

import click

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command()
def doctor() -> None:
    """Check the sandbox, Redis, the App and the model, and say how to mend each."""
    from config.environment import ConfigurationError
    from config.service import load_service_settings
    from ghapp.doctor import examine
    from worker.report.text import one_line

    try:
        settings = load_service_settings()
    except ConfigurationError as error:
        raise click.UsageError(str(error)) from None
    healthy = True
    for subject, finding in examine(settings):
        level = click.style(f"{finding.level:<4}", fg=COLOURS[finding.level], bold=True)
        click.echo(f"{level}  {subject:<8} {one_line(finding.text)}")
        healthy &= finding.level != "fail"
    sys.exit(0 if healthy else 1)
