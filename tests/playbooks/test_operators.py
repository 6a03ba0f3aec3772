"""A playbook for an in-house library, from the operator's folder."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from config.engine import EngineSettings
from greenbump.playbooks import playbooks
from tests.kit import bump_repository, commit, open_job, requirements, wheel
from worker import pipeline
from worker.job import Options
from worker.repair.playbooks import proposer
from worker.repair.playbooks.library import guidance_for

MANUAL = (Path(__file__).parents[2] / "docs/playbooks.md").read_text()
PLAYBOOK = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
OLD = "class Client:\n    def total(self, order):\n        return 5\n"
NEW = "class Bill:\n    cents = 5\n\nclass Client:\n    def bill(self, order):\n        return Bill()\n"
FILES = {
    "shop.py": "import acme\n\n\ndef price(order):\n    return acme.Client().total(order)\n",
    "test_shop.py": "import shop\n\n\ndef test_price():\n    assert shop.price(1) == 5\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return bump_repository(tmp_path_factory.mktemp("shop"), old={"acme.py": OLD}, new={"acme.py": NEW}, files=FILES)


def settings_with(folder, playbook=PLAYBOOK):
    (folder / "acme.toml").write_bytes(playbook if isinstance(playbook, bytes) else playbook.encode())
    return EngineSettings(playbooks=folder)


def check(folder, *flags):
    return CliRunner().invoke(playbooks, [str(folder), *flags])


def test_the_manuals_playbook_repairs_a_bump_and_is_cited(shop, tmp_path):
    run = pipeline.fix(shop, "main", "bump", Options(settings_with(tmp_path), use_model=False))
    assert "+    return acme.Client().bill(order).cents" in run.patch
    assert run.tests.repaired.passed == 1
    assert [(site.by, site.sources[0]) for site in run.sites] == [("playbook", "https://wiki.example.org/acme/2#bills")]


def test_without_playbooks_nothing_is_proposed_but_the_proof_keeps_its_guidance(shop, tmp_path):
    with open_job(shop, settings=settings_with(tmp_path), use_playbooks=False) as job:
        assert list(proposer(job)(None)) == []
        assert guidance_for(job)["acme"].shims == ("acme.compat",)


def test_a_companion_that_the_repair_moves_gets_its_playbook(tmp_path):
    files = wheel("acme", "1.0", {"acme.py": "from base import soft\n" + OLD}, requires=["base"])
    files |= wheel("acme", "2.0", {"acme.py": NEW}, requires=["base"])
    files |= wheel("base", "1.0", {"base.py": "soft = 1\n"}) | wheel("base", "2.0", {"base.py": ""})
    commit(tmp_path / "shop", files | FILES | requirements("acme==1.0", "base==1.0"))
    commit(tmp_path / "shop", requirements("acme==1.0", "base==2.0"), branch="bump")
    run = pipeline.fix(tmp_path / "shop", "main", "bump", Options(settings_with(tmp_path), use_model=False))
    assert "+acme==2.0" in run.patch
    assert "+    return acme.Client().bill(order).cents" in run.patch
    assert run.tests.repaired.passed == 1


def test_a_playbook_for_other_releases_is_not_used(shop, tmp_path):
    with open_job(shop, settings=settings_with(tmp_path, PLAYBOOK.replace('breaks = "2.0"', 'breaks = "3.0"'))) as job:
        assert guidance_for(job) == {}


def test_a_playbook_saved_on_windows_passes_the_check(tmp_path):
    settings_with(tmp_path, PLAYBOOK.replace("\n", "\r\n").encode("utf-8-sig"))
    result = check(tmp_path, "--no-install")
    assert (result.exit_code, result.output) == (0, "acme.toml: 1 rules, 0 faults\n")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('package = "acme"', "package = ", "Invalid value"),
        ("says =", "sais =", "rule 1 says: Field required"),
        (" => ", " -> ", "lacks ` => `"),
        ("bill($order)", "bill($basket)", "has no hole `$basket`"),
        ("says =", 'inside = "shop"\nsays =', "`kinds` has no `shop`"),
        ("says =", 'transform = "acme.totals"\nsays =', "there is no transform"),
        ("bill(7).cents", "bill(7).dollars", "does not write what its example shows"),
        ('client = ["acme.Client()"]', "", "where another library is meant"),
        ("=> $client.bill($order).cents", "=> $client.bill($order).cents\n$client.sum() => 0", "never uses"),
    ],
)
def test_the_check_names_what_is_wrong(tmp_path, old, new, message):
    assert old in PLAYBOOK
    settings_with(tmp_path, PLAYBOOK.replace(old, new))
    result = check(tmp_path, "--no-install")
    assert result.exit_code == 1
    assert message in result.output


def test_the_check_finds_a_rule_that_changes_the_result_on_a_real_release(tmp_path):
    playbook = """
package = "pyjwt"
imports = ["jwt"]
sources = ["https://example.org/"]
releases = { "1.7.1" = [], "2.0.1" = [] }

[[rule]]
says = "A wrong successor."
cite = "#errors"
breaks = "2.0"
names = { "jwt.ExpiredSignature" = "jwt.DecodeError" }
example = '''
 import jwt
-jwt.ExpiredSignature.__name__
+jwt.DecodeError.__name__
'''
"""
    settings_with(tmp_path, playbook)
    assert "gives ['ExpiredSignatureError'] on 1.7.1, the new ['DecodeError'] on 2.0.1" in check(tmp_path).output


def test_a_broken_playbook_ends_the_run_with_its_name(shop, tmp_path):
    run = pipeline.fix(shop, "main", "bump", Options(settings_with(tmp_path, "package = "), use_model=False))
    assert run.verdict == "unverified"
    assert "`acme.toml`" in run.reason
