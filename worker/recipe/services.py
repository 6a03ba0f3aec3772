"""The Postgres and Redis servers that the tests expect, and the variables that they run with."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal
from urllib.parse import unquote, urlsplit

from worker.bumps.paths import is_within, join
from worker.recipe.ci.compose import read_env_file
from worker.recipe.ci.data import read_text
from worker.recipe.ci.shell import UNKNOWN, Step, from_root, inside, split_options, values
from worker.recipe.ci.workflows import SECRET
from worker.recipe.model import Service
from worker.trees import Files

Kind = Literal["postgres", "redis"]
PORTS: dict[Kind, int] = {"postgres": 5432, "redis": 6379}
KINDS: dict[Kind, re.Pattern[str]] = {
    "postgres": re.compile(r"(postgres(ql)?|postgis|pgvector|timescaledb|pgautoupgrade)(\+\w+|\.service|-?\d+)?"),
    "redis": re.compile(r"(redis|valkey)(-server|-stack|-stack-server)?(\.service)?"),
}
DRIVERS: dict[Kind, set[str]] = {
    "postgres": {"psycopg", "psycopg2", "psycopg2-binary", "asyncpg", "pg8000"},
    "redis": {"redis", "valkey", "aioredis", "rq", "django-redis"},
}
DOCKER_VALUES = {"-p", "--publish", "-e", "--env", "--name", "-v", "--volume", "--network", "--health-cmd", "-u"}
SAMPLES = [f".env.{tail}" for tail in ("test", "testing", "ci", "example", "sample", "template", "dist", "default")]
SAMPLES += [
    "test.env", ".test.env", "dotenv-sample", "env.example", "env.sample", "example.env", "sample.env", ".env-example",
    ".env-sample", ".env_example",
]  # fmt: skip
# These steer CI's own machinery, or would steer ours.
NOT_PASSED = re.compile(
    r"PATH|HOME|SHELL|VIRTUAL_ENV|PYTHON(HOME|STARTUP|USERBASE|UNBUFFERED|HASHSEED|_VERSION)|PYTEST_ADDOPTS|\w*COLORS?"
    r"|(LD|UV|PIP|PIPENV|POETRY|PDM|HATCH|TOX|NOX|COVERAGE|CODECOV|COVERALLS|GREENBUMP|DOCKER|COMPOSE)_\w+|TOXENV"
)
DOCKER_HOST = re.compile(r"\b(172\.17\.0\.1|host\.docker\.internal)\b")  # the machine, as a container calls it
MAX_SOURCES = 1000


def kind_of(name: str) -> Kind | None:
    return next((kind for kind, pattern in KINDS.items() if pattern.fullmatch(name)), None)


def started_by(steps: Iterable[Step]) -> Iterator[tuple[Service, Step, list[str]]]:
    """Each server, the step that starts it, and set-up lines for the scripts that its container would load."""
    for step in steps:
        match step.words:
            case ("docker", "run", *words):
                options, (image, *command) = split_options([*words, ""], DOCKER_VALUES)
                if kind := kind_of(re.split(r"[:@]", image.rpartition("/")[2])[0]):
                    service = _container(kind, options, command)
                    yield service, step, list(_initial_scripts(service, options))
            case ("systemctl" | "service" | "apt" | "apt-get", *words) if {"start", "restart", "install"} & {*words}:
                yield from ((Service(kind, PORTS[kind]), step, []) for word in words if (kind := kind_of(word)))
            case ("redis-server" | "valkey-server", *words):
                port = _after("--port", words)
                yield Service("redis", _port(port, "redis"), password=_after("--requirepass", words)), step, []


def _container(kind: Kind, options: list[tuple[str, str]], command: list[str]) -> Service:
    settings = dict(
        value.split("=", 1) for value in values(options, "-e", "--env") if "=" in value and UNKNOWN not in value
    )
    published = [*values(options, "-p", "--publish"), ""][0].partition("/")[0].split(":")
    service = Service(kind, _port(published[-2:][0], kind), hosts=tuple(filter(_is_host, values(options, "--name"))))
    if kind == "redis":
        return replace(service, password=_after("--requirepass", command) or settings.get("REDIS_PASSWORD", ""))
    user = settings.get("POSTGRES_USER") or "postgres"
    return replace(service, users=(user,), databases=(settings.get("POSTGRES_DB") or user,))


def _initial_scripts(service: Service, options: list[tuple[str, str]]) -> Iterator[str]:
    for source, target, *_ in (volume.split(":") for volume in values(options, "-v") if ":" in volume):
        if service.kind == "postgres" and target.startswith("/docker-entrypoint-initdb.d"):
            scripts = shlex.quote(inside(from_root(".", source))) + ("" if target.endswith(".sql") else "/*.sql")
            server = shlex.join(
                ["-h", "localhost", "-p", str(service.port), "-U", service.users[0], service.databases[0]]
            )
            yield f"cat {scripts} | psql -q {server}"


def _after(option: str, words: list[str]) -> str:
    return [*words, ""][words.index(option) + 1] if option in words else ""


def _port(written: str, kind: Kind) -> int:
    return int(written) if re.fullmatch(r"[0-9]{4,5}", written) and 1024 <= int(written) < 65536 else PORTS[kind]


def _is_host(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII)) and name != "localhost"


def named_in(variables: dict[str, str]) -> Iterator[Service]:
    """Servers that an address among the variables puts on this machine, or on a container beside it."""
    for value in variables.values():
        try:
            address = urlsplit(value)
            host, port = address.hostname or "localhost", address.port
        except ValueError:
            continue
        if (
            "://" in value
            and (kind := kind_of(address.scheme))
            and (host in ("localhost", "127.0.0.1", "0.0.0.0") or _is_host(host))
        ):
            service = Service(kind, _port(str(port), kind), hosts=tuple(filter(_is_host, [host])))
            if kind == "redis":
                yield replace(service, password=unquote(address.password or ""))
            else:
                users, databases = [unquote(address.username or "")], [unquote(address.path.lstrip("/"))]
                yield replace(service, users=tuple(filter(None, users)), databases=tuple(filter(None, databases)))


def merged(services: Iterable[Service], variables: dict[str, str]) -> tuple[Service, ...]:
    """One server a port. Postgres also learns the roles and databases that the variables name."""
    by_port: dict[int, Service] = {}
    for service in services:
        known = by_port.setdefault(service.port, service)
        by_port[service.port] = _with(known, service.users, service.databases, service.hosts)

    def given(suffixes: str) -> list[str]:
        pattern = rf"(\w+_)?(PG|POSTGRES(QL)?_|DB_|DATABASE_)({suffixes})"
        return [
            value for key, value in variables.items() if re.fullmatch(pattern, key) and re.fullmatch(r"[\w-]+", value)
        ]

    hosts = list(filter(_is_host, given("HOST|SERVER")))
    return tuple(
        _with(service, given("USER|USERNAME"), given("DB|NAME|DATABASE"), hosts)
        if service.kind == "postgres"
        else service
        for service in by_port.values()
    )


def _with(service: Service, users: Iterable[str], databases: Iterable[str], hosts: Iterable[str]) -> Service:
    return replace(
        service,
        users=tuple(sorted({*service.users, *users})),
        databases=tuple(sorted({*service.databases, *databases})),
        hosts=tuple(sorted({*service.hosts, *hosts})),
    )


def passable(variables: dict[str, str]) -> dict[str, str]:
    return {
        key: DOCKER_HOST.sub("localhost", value)
        for key, value in variables.items()
        if re.fullmatch(r"[A-Za-z_]\w*", key) and not NOT_PASSED.fullmatch(key) and not {UNKNOWN, "\0"} & set(value)
    }


def sample_variables(files: Files, folders: list[str], only_required: bool) -> tuple[dict[str, str], str]:
    """A sample env file's variables, and its path. Blank secrets get a placeholder, and other blanks are left out."""
    path = next((join(folder, name) for folder in folders for name in SAMPLES if join(folder, name) in files), "")
    found = {
        key: value or SECRET
        for key, value in read_env_file(files, path).items()
        if (value or re.search(r"KEY|SECRET|TOKEN|PASSWORD", key))
        and not re.match(r"(mysql|mariadb|mongodb|mssql)\S*://", value)
    }
    if found and only_required:
        sources = [path for path in files.paths if path.endswith(".py") and is_within(path, folders[0])][:MAX_SOURCES]
        lookup = re.compile(r"""(?:environ\[|\b(?:env|config)(?:\.\w+)?\()\s*["'](\w+)["']\s*[\])]""")
        required = {name for source in sources for name in lookup.findall(read_text(files, source))}
        found = {key: value for key, value in found.items() if key in required}
    return passable(found), path
