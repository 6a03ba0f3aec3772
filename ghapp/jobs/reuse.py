"""Whole results, shared among machines for equal trees: a rebase, our own follow-up, a merge-queue commit."""

from config.model import load_model_settings
from config.service import ServiceSettings
from ghapp.records import Result, RunRecord
from ghapp.store import Store
from worker.cache import code_digest, folder_digest
from worker.run import Usage, Verdict
from worker.trees import digest

CODE = code_digest()  # on import, so that no forked job works it out again


def inputs(settings: ServiceSettings, merge_base_tree: str, *settings_files: bytes | None) -> str:
    """All that could change the answer, but for the head."""
    engine, folder = settings.engine.model_dump_json(exclude={"home"}), settings.engine.playbooks
    playbooks = folder and folder_digest(folder)
    return digest(CODE, engine, playbooks, repr(load_model_settings()), merge_base_tree, settings_files)


def find(store: Store, record: RunRecord) -> Result | None:
    if record.fresh or record.fork or not record.inputs:
        return None
    return store.reusable(record.repository, digest(record.inputs, record.head_tree, record.proof_only))


def keep(store: Store, record: RunRecord, result: Result) -> None:
    if not record.inputs or result.run.verdict == Verdict.UNVERIFIED:
        return
    run = result.run.model_copy(update={"usage": Usage(), "transcript": []})  # it is not paid for twice
    _keep(store, record, record.head_tree, Result(run=run, fix=result.fix), record.proof_only)
    if result.fix:  # the proof ran on the very tree that the follow-up will have
        _keep(store, record, result.fix.tree, Result(run=run.model_copy(update={"patch": ""})), proof_only=True)


def _keep(store: Store, record: RunRecord, tree: str, result: Result, proof_only: bool) -> None:
    needs_no_repair = not result.run.patch and result.run.verdict != Verdict.BROKEN
    for mode in (True, False) if needs_no_repair else (proof_only,):
        store.keep_for_reuse(record.repository, digest(record.inputs, tree, mode), result)
