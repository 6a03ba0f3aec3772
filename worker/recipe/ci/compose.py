"""Containers, from Docker Compose or a workflow's `services`, restated as `docker run` steps."""

import io
import shlex
from typing import Any

from worker.bumps.paths import folder_of, join
from worker.recipe.ci.data import listed, read_text, read_yaml, table, text, texts
from worker.recipe.ci.shell import Shell, inside, split_options, values
from worker.trees import Files

NAMES = [f"{stem}.{suffix}" for stem in ("compose", "docker-compose") for suffix in ("yaml", "yml")]
GLOBAL_VALUES = {"-f", "--file", "-p", "--project-name", "--env-file", "--profile", "--project-directory"}
VERB_VALUES = {
    "-p", "--publish", "--name", "-e", "--env", "-v", "--volume", "-u", "--user", "-w", "--entrypoint",
    "--wait-timeout",
}  # fmt: skip


def read_env_file(files: Files, path: str) -> dict[str, str]:
    if not (content := read_text(files, path)):
        return {}
    from dotenv.parser import parse_stream

    # Not `dotenv_values`: it would fill in `${NAME}` from this process's own environment.
    shell = Shell(files, path)
    for binding in parse_stream(io.StringIO(content)):
        if binding.key and binding.value is not None:
            shell.local[binding.key] = shell.expand(binding.value) if "${" in binding.value else binding.value
    return shell.local


def enter(shell: Shell, arguments: list[str]) -> list[str]:
    """Starts the services of a `docker compose` line. Gives the command that it runs in one, if any."""
    options, rest = split_options(arguments, GLOBAL_VALUES)
    verb_options, names = split_options(rest[1:], VERB_VALUES)
    paths = [shell.path(path) for path in values(options, "-f", "--file")] or _default_files(shell)
    if not paths or not rest or rest[0] not in ("up", "run", "exec", "start"):
        return []
    home = shell.child(origin=paths[0])
    home.folder = folder_of(paths[0])
    home.local = read_env_file(shell.files, home.path(".env"))
    services: dict[str, dict[str, Any]] = {}
    for path in paths:
        for name, service in table(read_yaml(shell.files, path), "services").items():
            services[name] = services.get(name, {}) | table(service)
    runs_command = rest[0] in ("run", "exec")
    started = (names[:1] if runs_command else [name for name in names if name in services]) or list(services)
    for name in started:
        needs = table(services, name).get("depends_on")
        started += [need for need in [*table(needs), *texts(needs)] if need not in started]
        start(home, name, table(services, name))
    if not runs_command or not names or "build" not in table(services, names[0]):
        return []
    shell.exported |= _variables(home, services[names[0]])
    shell.exported |= dict(value.split("=", 1) for value in values(verb_options, "-e", "--env") if "=" in value)
    return names[1:]


def _default_files(shell: Shell) -> list[str]:
    main = shell.find(*NAMES) or next((name for name in NAMES if name in shell.files), None)
    overrides = (join(folder_of(main or ""), name.replace(".y", ".override.y")) for name in NAMES)
    return [main, *(path for path in overrides if path in shell.files)] if main else []


def start(shell: Shell, name: str, service: dict[str, Any]) -> None:
    words = ["docker", "run", "--name", name]
    for port in listed(service.get("ports")):
        published = (
            f"{text(port.get('published'))}:{text(port.get('target'))}" if isinstance(port, dict) else text(port)
        )
        words += ["-p", shell.expand(published)]
    for key, value in _variables(shell, service).items():
        words += ["-e", f"{key}={value}"]
    for source, _, target in (volume.partition(":") for volume in texts(service.get("volumes"))):
        words += ["-v", f"{inside(shell.path(source))}:{target}"]
    command = service.get("command")
    command = shlex.join(texts(command)) if isinstance(command, list) else text(command)
    shell.emit([*words, shell.expand(text(service.get("image"))) or name, *shell.words(command)])


def _variables(shell: Shell, service: dict[str, Any]) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in texts(service.get("env_file")):
        found |= read_env_file(shell.files, shell.path(path))
    given = service.get("environment") or service.get("env")
    pairs = [*table(given).items(), *(entry.split("=", 1) for entry in texts(given) if "=" in entry)]
    return found | {key: shell.expand(text(value)) for key, value in pairs}
