"""What the first request holds, and what it leaves out."""

import pytest

from tests.kit import bump_repository, open_job
from worker.repair.model.causes import batch_from, causes_of
from worker.repair.model.evidence.excerpts import Excerpts
from worker.repair.model.evidence.library import Library
from worker.repair.model.evidence.request import Evidence
from worker.repair.search import Search

EXPORTS = "from ._core import *\nfrom ._core import _shared\n\nping = _shared.ping\n"
OLD = {
    "acme/__init__.py": EXPORTS,
    "acme/_core.py": """
        PREFIX = "Human: "


        class Record:
            def __init_subclass__(cls, frozen=False): ...

            def as_dict(self): ...


        class Client:
            def ping(self, host: str) -> bytes:
                self.host: "Optional[str]" = host
                return b"pong"


        _shared = Client()


        def send(text, retries=0):
            return text


        def run(job):
            job.prepare()
            return job.work()
        """,
    "acme/other.py": "def send(unrelated): ...",
}
NEW = OLD | {
    "acme/_core.py": """
        class Record:
            pass


        class Client:
            def ping(self, host: str) -> str:
                self.host: "str | None" = host
                return "pong"


        _shared = Client()


        def send(text, options):
            return text * options["attempts"]


        def run(job):
            return job.work()
        """,
    "acme/v1/_core.py": OLD["acme/_core.py"],
}
WORDS = ("one", "two", "three", "four", "five")
PADDING = f"# {'so long that the file is not shown whole ' * 100}\n"
FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "words.py": "def tidy(text):\n    return text.strip()\n\n\ndef unrelated():\n    return 'never shown'\n",
    "mail.py": """
        import acme
        from words import tidy


        def post(text):
            return acme.send(tidy(text), retries=2)


        def greet():
            return acme.PREFIX + "hello"


        def idle():
            return "never shown"
        """
    + PADDING,
    "records.py": """
        import acme


        class Base(acme.Record, frozen=True):
            pass


        class Order(Base):
            number: int


        class Plain:
            note = "never shown"
        """
    + PADDING,
    "jobs.py": """
        import acme


        class Job:
            size = 0

            def prepare(self):
                self.size = 3

            def work(self):
                return self.size

            def cancel(self):
                return "never shown"


        def measure():
            return acme.run(Job())
        """,
    "health.py": """
        try:
            import acme
        except ImportError:
            acme = None


        def status():
            return acme.ping("host").decode()


        def uptime():
            return "beside the break"
        """,
    "tests/test_health.py": "import health\n\n\ndef test_status():\n    assert health.status() == 'pong'\n",
    "tests/test_pings.py": "import acme\n"
    + "".join(f"\ndef test_{word}():\n    assert acme.ping('{word}') == b'pong'\n" for word in WORDS),
    "tests/test_mail.py": "import mail\n\n\ndef test_post():\n    assert mail.post(' a ') == 'a'\n",
    "tests/test_records.py": "import records\n\n\ndef test_order():\n    assert records.Order()\n",
    "tests/test_jobs.py": "import jobs\n\n\ndef test_measure():\n    assert jobs.measure() == 3\n",
}


@pytest.fixture(scope="module")
def bumped(tmp_path_factory):
    with open_job(bump_repository(tmp_path_factory.mktemp("evidence"), old=OLD, new=NEW, files=FILES)) as job:
        search = Search(job, [], None)
        yield search.situation(search.examiner.first()), Library(job.old.installed["acme"], job.new.installed["acme"])


def request_about(bumped, path):
    situation, library = bumped
    causes = sorted(causes_of(situation), key=lambda cause: path not in cause.paths)
    request = Evidence(situation, batch_from(causes), {"acme": library}).request()
    assert "never shown" not in request and len(request) < 4000
    return request


def test_signatures_a_constants_old_value_the_keys_read_and_a_helper(bumped):
    request = request_about(bumped, "mail.py")
    assert "old: def send(text, retries=0)\nnew: def send(text, options)" in request
    assert "options['attempts']" in request
    assert "PREFIX = 'Human: '" in request
    assert "def tidy(text):" in request
    assert "acme/v1" not in request and "unrelated" not in request and "jobs.py" not in request


def test_an_error_on_import_brings_what_it_hides(bumped):
    request = request_about(bumped, "records.py")
    assert "class Order(Base):\n    number: int" in request and "hides those behind it" in request


def test_a_failed_assertion_brings_the_hook_that_is_no_longer_called(bumped):
    request = request_about(bumped, "tests/test_jobs.py")
    assert "Before the bump the first test also ran: Job.prepare" in request
    assert "self.size = 3" in request and "-    job.prepare()" in request


def test_a_short_file_comes_whole_and_the_failing_test_with_it(bumped):
    request = request_about(bumped, "health.py")
    assert "beside the break" in request and "def test_status():" in request


def test_an_import_comes_with_its_guard(bumped):
    excerpts = Excerpts(bumped[0].install.tree, ["acme"], [])
    excerpts.add_statement("health.py", 8, room=1000)
    assert "except ImportError:\n    acme = None" in excerpts.render()


def test_unmet_expectations_share_a_request_across_files_and_none_is_left_out(bumped):
    request = request_about(bumped, "tests/test_jobs.py")
    for word in WORDS:
        assert f"test_{word}: " in request and f"def test_{word}():" in request


def test_a_name_is_followed_to_the_method_behind_it(bumped):
    change = bumped[1].change_to("acme.ping", is_broken=False)
    assert "old: def ping(self, host: str) -> bytes\nnew: def ping(self, host: str) -> str" in change
    assert "+    return 'pong'" in change and "Optional" not in change
