"""Caps, the ledger, and the ways in which endpoints differ."""

import json
import time
from dataclasses import dataclass, replace

import pytest

from config.environment import ConfigurationError
from config.model import load_model_settings
from config.repository import load_settings
from tests.model.scripted import Raw, completion, tools
from tests.model.shop import FIX, FIXED_LINE
from worker.repair.model import proposer
from worker.repair.model.answers import parse


@dataclass
class Spend:
    today: float

    def dollars(self):
        return self.today

    def add(self, dollars):
        self.today += dollars


def test_turns_are_counted_before_each_call(first_proposal, model, job, monkeypatch):
    monkeypatch.setenv("GREENBUMP_MODEL_TURNS", "2")
    assert first_proposal("Hm.") is None
    assert len(model.requests) == 2
    assert job.run.notices[0].text == "The model was stopped at the cap of 2 turns."


def test_a_reply_may_take_only_the_tokens_that_are_left(first_proposal, model, job, monkeypatch):
    monkeypatch.setenv("GREENBUMP_MODEL_TOKENS", "2000")
    first_proposal("Hm.")
    assert len(model.requests) == 1 and model.requests[0]["max_tokens"] < 1500
    assert "cap of 2,000 tokens" in job.run.notices[0].text


def test_spend_is_capped_for_a_run(first_proposal, model, job, monkeypatch):
    monkeypatch.setenv("GREENBUMP_MODEL_PRICES", "small=500/1")
    first_proposal("Hm.")
    assert 0 < job.run.usage.estimated_dollars <= 1
    assert len(model.requests) == 1 and "cap of $1 a run" in job.run.notices[0].text


def test_spend_is_capped_for_an_installations_day(first_proposal, model, job, monkeypatch):
    monkeypatch.setenv("GREENBUMP_MODEL_PRICES", "small=100/0")
    spend = Spend(19.85)
    first_proposal("Hm.", options=replace(job.options, daily_spend=spend))
    assert len(model.requests) == 1 and spend.today == pytest.approx(19.95)
    assert "cap of $20 a day" in job.run.notices[0].text


def test_a_slow_reply_is_cut_off_at_the_cap_on_time(first_proposal, job, monkeypatch):
    monkeypatch.setenv("GREENBUMP_MODEL_SECONDS", "2")
    began = time.monotonic()
    assert first_proposal(Raw(body=None)) is None
    assert time.monotonic() - began < 30 and "cap of 2 s" in job.run.notices[0].text


def test_a_repository_can_lower_a_cap_but_not_raise_it(first_proposal, model, monkeypatch):
    monkeypatch.setenv("GREENBUMP_MODEL_TURNS", "2")
    first_proposal("Hm.", repository_settings=load_settings(b"[caps]\nturns = 1"))
    assert len(model.requests) == 1
    first_proposal("Hm.", repository_settings=load_settings(b"[caps]\nturns = 9"))
    assert len(model.requests) == 2


def test_a_repository_or_a_flag_can_forbid_the_model(job, model):
    assert proposer(job)
    assert not proposer(replace(job, repository_settings=load_settings(b"model = false")))
    assert not proposer(replace(job, options=replace(job.options, use_model=False)))


def test_a_model_that_never_stops_using_tools_is_stopped(first_proposal, model):
    assert first_proposal("Hm.", "Hm.", tools(("search", {"text": "x"}), ("fly", {}), ("read", {"what": 3}))) is None
    assert len(model.requests) == 12
    assert "There is no such tool" in model.heard() and "Bad arguments" in model.heard()


def test_a_passing_fault_is_retried_and_only_answers_are_in_the_ledger(first_proposal, job):
    assert first_proposal(Raw(429, headers={"Retry-After": "0"}), Raw(500), FIX)
    assert job.run.usage.calls == 1 and job.run.usage.estimated_dollars is None
    assert ["error" in entry for entry in job.run.transcript] == [True, True, False]


def test_a_bad_key_is_not_retried_and_never_shown(first_proposal, model, job, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-operator")
    first_proposal(Raw(401, json.dumps({"error": {"message": "Wrong key: key-of-the-operator"}})))
    assert model.keys == ["Bearer key-of-the-operator"]
    assert "check OPENAI_API_KEY" in job.run.notices[0].text
    assert "key-of-the-operator" not in job.run.model_dump_json()


def test_tokens_are_estimated_and_labelled_where_a_server_counts_none(first_proposal, job):
    first_proposal(completion(FIX, usage=False))
    (call,) = job.run.usage.ledger
    assert call.input_tokens > 300 and call.output_tokens > 30 and "tokens estimated" in call.purpose


def test_a_server_that_wants_the_newer_name_for_the_reply_limit_gets_it(first_proposal, model):
    error = {"error": {"message": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}}
    assert first_proposal(Raw(400, json.dumps(error)), FIX)
    assert model.requests[1]["max_completion_tokens"] == 8000 and "max_tokens" not in model.requests[1]


def test_options_reach_the_request_and_thinking_is_not_taken_for_the_answer(first_proposal, model, monkeypatch):
    options = {"*": {"temperature": 0}, "small": {"chat_template_kwargs": {"enable_thinking": False}}}
    monkeypatch.setenv("GREENBUMP_MODEL_OPTIONS", json.dumps(options))
    proposal = first_proposal(f"<think>\nNEEDS A PERSON: no, wait\n</think>\n{FIX}")
    assert FIXED_LINE.encode() in proposal.changes["shop/cart.py"] and proposal.summary.startswith("Reads the amount")
    assert model.requests[0].items() >= (options["*"] | options["small"]).items()


def test_asking_to_see_more_costs_no_tools_and_a_doubt_is_passed_on(first_proposal, model):
    proposal = first_proposal("SHOW sign, acme.label", f"{FIX}REVIEW: fractions of a cent are lost")
    assert "acme.title(text)" in model.heard() and "text.upper()" in model.heard()
    assert "tools" not in model.requests[1]
    assert proposal.doubt == "fractions of a cent are lost"


def test_what_it_has_seen_is_not_sent_twice(first_proposal, model):
    first_proposal("SHOW shop/cart.py, shop/signs.py", FIX)
    assert "def due(" in model.heard(0) and "def due(" not in model.heard() and "def sign(" in model.heard()


def test_a_note_on_the_library_is_no_doubt(first_proposal):
    assert parse("NOTE: `label` rewords errors").notes == ["`label` rewords errors"]
    assert first_proposal(f"{FIX}NOTE: errors are reworded").doubt == ""


def test_a_package_that_the_library_does_not_name_is_refused(first_proposal, model):
    assert first_proposal("REQUIRE acme-money") is None
    assert "acme-money cannot be added" in model.heard(1)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GREENBUMP_MODEL_PRICES", "small=cheap"),
        ("GREENBUMP_MODEL_PRICES", "small=-1/2"),
        ("GREENBUMP_MODEL_OPTIONS", '{"*": {"stream": true}}'),
        ("GREENBUMP_MODEL_OPTIONS", "thinking=off"),
        ("GREENBUMP_MODEL_DOLLARS", "nan"),
        ("OPENAI_BASE_URL", "localhost:8080"),
        ("OPENAI_BASE_URL", "http://localhost:port/v1"),
        ("OPENAI_API_KEY", "“pasted”"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigurationError, match=name):
        load_model_settings()
