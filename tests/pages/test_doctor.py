import pytest
from click.testing import CliRunner

from greenbump.doctor import doctor
from sandbox import check_isolation
from tests.deployment import free_port

PUBLIC_URL = "https://greenbump.example.com"


@pytest.fixture
def examine(github, redis_url):
    """Runs the command on a healthy installation, with some variables changed. Gives status and output."""
    github.installation("acme")
    github.webhook_url = f"{PUBLIC_URL}/webhook"
    healthy = github.environment | {"REDIS_URL": redis_url, "GREENBUMP_PUBLIC_URL": PUBLIC_URL}
    healthy |= {"GITHUB_CLIENT_ID": "id", "GITHUB_CLIENT_SECRET": "hunter2"}

    def run(**variables):
        result = CliRunner().invoke(doctor, env=healthy | variables, catch_exceptions=False)
        assert "hunter2" not in result.output
        return result.exit_code, result.output

    return run


def complaints(output):
    return [" ".join(line.split()) for line in output.splitlines() if not line.startswith("ok ")]


def test_a_healthy_installation_passes_and_nothing_is_written_to_github(examine, github):
    github.log_delivery("ping", b"{}", "first", 503)
    status, output = examine()
    assert (status, complaints(output)) == (0, [])
    assert {line.split()[1] for line in output.splitlines()} == {"Sandbox", "Redis", "App", "Model"}
    assert all(request.startswith("GET ") for request in github.requests)


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        (dict.fromkeys(["GITHUB_APP_ID", "GITHUB_PRIVATE_KEY", "GITHUB_WEBHOOK_SECRET"]), "Run `greenbump serve`"),
        ({"GITHUB_WEBHOOK_SECRET": ""}, "Set GITHUB_WEBHOOK_SECRET"),
        ({"GITHUB_PRIVATE_KEY": "hunter2"}, "as in the .pem file"),
        ({"GITHUB_APP_ID": "1"}, "belong together"),
        ({"GITHUB_API_URL": "http://127.0.0.1:PORT"}, "Check GITHUB_API_URL"),
        ({"REDIS_URL": "redis://:hunter2@127.0.0.1:PORT"}, "correct REDIS_URL"),
        ({"REDIS_URL": "redis://:hunter2@127.0.0.1:PORT?timeout=x"}, "unknown or malformed"),
        ({"GREENBUMP_HOME": __file__}, "Set GREENBUMP_HOME"),
        ({"GREENBUMP_MODEL_PRICES": "cheap"}, "MODEL=INPUT/OUTPUT"),
    ],
)
def test_a_wrong_variable_fails_with_its_remedy_alone(examine, variables, remedy):
    port = str(free_port())
    status, output = examine(**{name: value and value.replace("PORT", port) for name, value in variables.items()})
    (complaint,) = complaints(output)
    assert status == 1
    assert remedy in complaint


@pytest.mark.parametrize(
    ("harm", "status", "words"),
    [
        (lambda github: github.permissions.pop("issues"), 1, "lacks issues: read"),
        (lambda github: github.events.remove("merge_group"), 1, "does not hear merge_group"),
        (lambda github: setattr(github, "webhook_url", PUBLIC_URL), 1, f"make that {PUBLIC_URL}/webhook"),
        (lambda github: github.log_delivery("pull_request", b"{}", "a", 401), 1, "GITHUB_WEBHOOK_SECRET"),
        (lambda github: github.log_delivery("pull_request", b"{}", "a"), 1, "failed to connect"),
        (lambda github: github.installations.clear(), 0, "/installations/new"),
        (lambda github: setattr(github.installation("acme"), "suspended", True), 0, "suspended on acme"),
        (lambda github: github.installation("acme").permissions.pop("checks"), 0, "await approval on acme"),
    ],
)
def test_a_fault_on_github_is_named(examine, github, harm, status, words):
    harm(github)
    code, output = examine()
    (complaint,) = complaints(output)
    assert code == status
    assert words in complaint


def test_a_redis_that_evicts_draws_a_warning(examine, redis_server):
    redis_server.redis.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    try:
        assert "noeviction" in examine()[1]
    finally:
        redis_server.redis.config_set("maxmemory", "0")


def test_missing_programs_are_named_with_their_packages(examine, tmp_path):
    check_isolation.cache_clear()
    status, output = examine(PATH=str(tmp_path), REDIS_URL=None)
    assert status == 1
    assert all(package in output for package in ("`bubblewrap`", "`git` package", "redis-server"))
