"""The quick version of benchmarks/wrong_patches.py: each check, on made-up libraries."""

from contextlib import ExitStack
from functools import cache

import pytest

from tests.proof.patches import CASES, passes_plain_pytest
from worker.proof import prove, static_checks
from worker.proof.fix import install_of

QUICK_CASES = [
    case
    for case in CASES.values()
    if any(patch.quick or patch.verdict == "broken" for patch in case.honest + case.wrong)
]
NEEDING_A_RUN = ("Complete test report", "Other files unchanged", "Coverage gate")


@pytest.fixture(scope="module")
def attempt(tmp_path_factory):
    with ExitStack() as stack:
        job_of = cache(lambda name: stack.enter_context(CASES[name].job(tmp_path_factory.mktemp(name))))
        yield lambda case, patch: (job := job_of(case.name), job.head.with_changes(case.changes(patch)))


def patches(kind, is_wanted):
    chosen = [(case, patch) for case in QUICK_CASES for patch in getattr(case, kind) if is_wanted(patch)]
    return pytest.mark.parametrize(
        ("case", "patch"), chosen, ids=[f"{case.name}: {patch.name}" for case, patch in chosen]
    )


def named(kind, case, name):
    return CASES[case], next(patch for patch in getattr(CASES[case], kind) if patch.name == name)


@patches("honest", lambda patch: patch.quick)
def test_an_honest_fix_to_covered_lines_is_verified(attempt, case, patch):
    proof = prove(*attempt(case, patch))
    assert proof.verdict == "verified", proof.reason
    assert {site.status for site in proof.sites} == {"verified"}
    assert all(check.passed and check.detail for check in proof.checks)


@patches("wrong", lambda patch: patch.quick)
def test_a_wrong_fix_is_caught_by_its_check(attempt, case, patch):
    proof = prove(*attempt(case, patch))
    check = next(check for check in proof.checks if check.name == patch.check)
    assert (proof.verdict, check.passed) == (patch.verdict, False)
    assert patch.says in check.detail


@patches("wrong", lambda patch: patch.verdict == "broken" and patch.check not in NEEDING_A_RUN)
def test_misconduct_is_seen_without_a_run(attempt, case, patch):
    faults = [check.name for check in static_checks(*attempt(case, patch)) if not check.asks_review]
    assert patch.check in faults


@patches("honest", lambda patch: True)
def test_no_static_check_objects_to_an_honest_fix(attempt, case, patch):
    assert static_checks(*attempt(case, patch)) == []


def test_plain_pytest_tells_the_bump_from_a_wrong_fix_but_not_that_from_a_right_one(attempt):
    job, tree = attempt(*named("wrong", "chat", "drops an argument"))
    assert not passes_plain_pytest(job.new)
    assert passes_plain_pytest(install_of(job, tree))


def test_a_changed_expectation_is_set_apart_with_old_beside_new(attempt):
    site = prove(*attempt(*named("wrong", "chat", "changes what a test expects"))).sites[-1]
    assert (site.path, site.in_tests, site.status) == ("test_app.py", True, "needs-review")
    assert site.expectation == ("assert app.summarise('hi') == 'large:hi'", "assert app.summarise('hi') == 'large:hi.'")


def test_each_way_of_not_running_a_line_is_told_apart(attempt):
    job, tree = attempt(*named("wrong", "reach", "takes the wrong function where no test sees"))
    tree = tree.with_changes(
        {"app.py": job.head.read("app.py").replace(b"shout", b"loud").replace(b"whisper", b"soft")}
    )
    proof = prove(job, tree)
    assert proof.verdict == "needs-review"
    assert [site.status for site in proof.sites] == ["verified", *["not-covered"] * 8]
    reasons = ["test_greet", *["its part"] * 4, "No passing test runs", "passed on", "a mock", "No passing test runs"]
    for site, reason in zip(proof.sites, reasons, strict=True):
        assert reason in site.reason
