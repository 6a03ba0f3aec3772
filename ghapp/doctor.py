"""Examines what the App depends on, and says how to mend each fault. It changes nothing on GitHub."""

import shutil
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from redis import RedisError

import sandbox
from config.environment import ConfigurationError
from config.model import load_model_settings, load_source_settings
from config.service import Credentials, ServiceSettings
from ghapp.github.client import App, Client, GitHubError, Refused
from ghapp.pages.manifest import CHOSEN_EVENTS, permissions
from ghapp.processes import private_redis
from ghapp.store import connect
from worker.install.pythons import available_pythons
from worker.report.wording import plural

OLDEST_REDIS = 5  # as rq requires


class Finding(NamedTuple):
    level: Literal["ok", "warn", "fail"]
    text: str  # unless all is well, it ends with the remedy


def examine(settings: ServiceSettings) -> Iterator[tuple[str, Finding]]:
    """Each finding with its subject."""
    for subject, check in {"Sandbox": _sandbox, "Redis": _redis, "App": _app, "Model": _models}.items():
        try:
            yield from ((subject, finding) for finding in check(settings))
        except ConfigurationError as error:
            yield subject, Finding("fail", str(error))


def _sandbox(settings: ServiceSettings) -> Iterator[Finding]:
    try:
        sandbox.check_isolation()
    except sandbox.SandboxUnavailable as error:
        yield Finding("fail", str(error))
    else:
        yield Finding("ok", f"It isolates. Python versions at hand: {', '.join(available_pythons())}.")
    if not shutil.which("git"):
        yield Finding("fail", "`git` is not on PATH. Install your system's `git` package.")
    settings.engine.prepare_home()


def _redis(settings: ServiceSettings) -> Iterator[Finding]:
    if not settings.redis_url:
        yield Finding("ok", f"REDIS_URL is unset, so `greenbump serve` runs its own {private_redis.find_program()}.")
        return
    try:
        facts: Any = connect(settings).info()
    except RedisError as error:
        yield Finding("fail", f"No answer: {str(error).rstrip('.')}. Start Redis, or correct REDIS_URL.")
        return
    version = str(facts["redis_version"])
    if int(version.partition(".")[0]) < OLDEST_REDIS:
        yield Finding("fail", f"Version {version} is too old. Upgrade to {OLDEST_REDIS} or later.")
    else:
        yield Finding("ok", f"Version {version} answers.")
    if facts.get("role") == "slave":
        yield Finding("fail", "This is a read-only replica. Point REDIS_URL at the primary.")
    if not facts.get("aof_enabled"):
        yield Finding("warn", "A crash would lose queued work until the next sweep. Set `appendonly yes`.")
    if facts.get("maxmemory") and facts.get("maxmemory_policy") != "noeviction":
        yield Finding("warn", "It drops jobs when memory is short. Set `maxmemory-policy noeviction`.")


def _app(settings: ServiceSettings) -> Iterator[Finding]:
    credentials = settings.credentials()
    if credentials is None:
        variables = "GITHUB_APP_ID, GITHUB_PRIVATE_KEY and GITHUB_WEBHOOK_SECRET"
        yield Finding("fail", f"Not registered. Run `greenbump serve` and open its link, or set {variables}.")
        return
    github = App(settings.api_url, credentials).as_app()
    try:
        about = github.get("/app")
        yield Finding("ok", f"GitHub knows these credentials as {about['slug']}.")
        yield from _grants(about, settings)
        yield from _installations(github, about)
        yield from _webhook(github, settings.public_url or credentials.public_url)
        yield from _pages(credentials)
    except (GitHubError, ValueError) as error:
        if isinstance(error, Refused) and error.status == 401:
            remedy = "Check that GITHUB_APP_ID and the private key belong together, and that this clock is right."
        else:
            remedy = "Check GITHUB_API_URL (an Enterprise Server's ends in /api/v3), GITHUB_APP_ID and the network."
        yield Finding("fail", f"Asking {settings.api_url} failed ({error}). {remedy}")


def _grants(about: dict[str, Any], settings: ServiceSettings) -> Iterator[Finding]:
    granted = about["permissions"]
    needed = permissions(report_only=True).items()
    if lacking := [f"{name}: {need.level}" for name, need in needed if granted.get(name) not in (need.level, "write")]:
        yield Finding("fail", f"It lacks {', '.join(lacking)}. Add that under Permissions & events in its settings.")
    if unheard := [event for event in CHOSEN_EVENTS if event not in about["events"]]:
        yield Finding("fail", f"It does not hear {', '.join(unheard)}. Subscribe under Permissions & events.")
    if granted.get("contents") == "read" or settings.report_only:
        yield Finding("ok", "It only reports, and opens no pull request.")


def _installations(github: Client, about: dict[str, Any]) -> Iterator[Finding]:
    installations = list(github.each("/app/installations"))
    if installations:
        yield Finding("ok", f"It is installed on {plural(len(installations), 'account')}.")
    else:
        yield Finding("warn", f"It is installed nowhere. Open {about['html_url']}/installations/new")
    for installation in installations:
        account = installation["account"].get("login") or installation["account"]["slug"]
        if installation["suspended_at"]:
            yield Finding("warn", f"It is suspended on {account}. An owner can lift that in the account's settings.")
        elif about["permissions"].items() - installation["permissions"].items():
            yield Finding("warn", f"Its newer permissions await approval on {account}. Ask an owner to accept them.")


def _webhook(github: Client, public_url: str) -> Iterator[Finding]:
    url = (github.find("/app/hook/config") or {}).get("url") or ""
    if not url.endswith("/webhook"):
        wanted = f"{public_url or 'your public address plus '}/webhook"
        yield Finding("fail", f"Its webhook goes to {url or 'no address'}. In its settings, make that {wanted}.")
        return
    # The ping that follows registration comes before we hold the secret, so its failure says nothing.
    delivered = [delivery for delivery in github.get("/app/hook/deliveries") if delivery["event"] != "ping"]
    if not delivered:
        yield Finding("ok", f"Its webhook goes to {url}. Nothing was delivered lately.")
    elif delivered[0]["status"] == "OK":
        yield Finding("ok", f"Its latest webhook reached {url}.")
    elif delivered[0]["status_code"] == 401:
        yield Finding("fail", "Its latest webhook was refused. Make GITHUB_WEBHOOK_SECRET equal to the App's secret.")
    else:
        remedy = f"Check that the server runs and that GitHub can reach {url}."
        yield Finding("fail", f"Its latest webhook failed ({delivered[0]['status']}). {remedy}")


def _pages(credentials: Credentials) -> Iterator[Finding]:
    if not (credentials.client_id and credentials.client_secret):
        yield Finding("warn", "Nobody can sign in to see private runs. Set GITHUB_CLIENT_ID and GITHUB_CLIENT_SECRET.")


def _models(settings: ServiceSettings) -> Iterator[Finding]:
    models = load_model_settings()
    load_source_settings()
    if not models.models:
        yield Finding("ok", "None is set, so rules alone repair and no code leaves. GREENBUMP_MODELS adds one.")
        return
    from worker.repair.model.endpoint import EndpointError, probe

    for model in models.models:
        try:
            probe(models, model)
        except EndpointError as error:
            cause = str(error).rstrip(".")
            yield Finding("fail", f"{model}: {cause}. Check OPENAI_BASE_URL, OPENAI_API_KEY and GREENBUMP_MODELS.")
        else:
            yield Finding("ok", f"{model} answers.")
        if model not in models.model_prices:
            yield Finding("warn", f"{model} has no price, so no dollar cap holds. Add it to GREENBUMP_MODEL_PRICES.")
