"""The worker's processes: rq workers for quick jobs and for repairs, and a keeper that requeues and schedules."""

import gc
import importlib
import logging
import os
import pkgutil
import time
from contextlib import suppress
from functools import partial
from typing import Any

from redis import RedisError
from rq import Queue, Worker
from rq.executions import Execution
from rq.job import Job
from rq.registry import FailedJobRegistry
from rq.serializers import JSONSerializer
from rq.worker_registration import clean_worker_registry

import worker
from config.model import load_model_settings
from ghapp import jobs, metrics
from ghapp.github.client import Client, signing_key
from ghapp.jobs import clones
from ghapp.processes.supervisor import Supervisor, die_with
from ghapp.queues import QUICK_QUEUES, REPAIR_QUEUES, Queues
from ghapp.service import Service
from ghapp.store import key
from ghapp.tasks import Redeliver, Sweep
from worker.cache import prune
from worker.run import Record

QUICK_WORKERS = 2
TICK_SECONDS = 0.5
log = logging.getLogger(__name__)


def start(supervisor: Supervisor, service: Service) -> None:
    _preload(service)
    supervisor.start("keeper", partial(_keep, service))
    supervisor.start("cleaner", partial(_clean, service))
    for names, count in ((QUICK_QUEUES, QUICK_WORKERS), (REPAIR_QUEUES, service.settings.workers)):
        for number in range(1, count + 1):
            supervisor.start(f"{names[0]}-{number}", partial(_work, service, names))


def _preload(service: Service) -> None:
    """Every job is a fork, so whatever is not done here is done again by each."""
    jobs.SERVICE.set(service)
    signing_key(service.credentials)
    with Client(service.settings.api_url, ""):
        pass  # httpx imports its transport on first use
    engine = [module.name for module in pkgutil.walk_packages(worker.__path__, "worker.")]
    for name in (*engine, *(["openai"] if load_model_settings().models else [])):
        if ".inside" not in name:
            with suppress(ImportError):  # the job that needs it will say so, on its check
                importlib.import_module(name)
    for model in Record.__subclasses__():
        model.model_rebuild()
    gc.freeze()


class FairWorker(Worker):
    """Takes turns among installations and repositories, and leaves recovery to the keeper."""

    max_connection_wait_time = 2.0

    def __init__(self, service: Service, names: tuple[str, ...]) -> None:
        self._queues, self._kind, self._lease = Queues(service), names[0], service.settings.lease_seconds
        beat = self._lease // 3
        super().__init__(
            [self._queues.named[name] for name in names],
            connection=self._queues.redis,
            serializer=JSONSerializer,
            job_monitoring_interval=beat,
            worker_ttl=beat + 15,  # rq waits this long for a job, less 15 s, between heartbeats
        )

    def dequeue_job_and_maintain_ttl(self, timeout: int | None, max_idle_time: int | None = None) -> Any:
        if busy := next((queue for queue in self.queues if len(queue)), None):
            self._queues.put_fairest_first(busy)
        return super().dequeue_job_and_maintain_ttl(timeout, max_idle_time)

    def fork_work_horse(self, job: Job, queue: Queue) -> None:
        self._queues.note_served(job.id)
        super().fork_work_horse(job, queue)

    def main_work_horse(self, job: Job, queue: Queue) -> None:
        assert self.pid
        die_with(self.pid)
        super().main_work_horse(job, queue)

    def get_heartbeat_ttl(self, job: Job, working_time: float = 0.0) -> int:
        return self._lease

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        super().heartbeat(timeout, pipeline)
        metrics.note_worker(self.connection, self._kind, self.name, self._lease)

    def maintain_heartbeats(self, job: Job, execution: Execution) -> None:
        with suppress(RedisError):  # a restart of Redis is no reason to end a long run
            super().maintain_heartbeats(job, execution)

    def run_maintenance_tasks(self) -> None:
        """The keeper does these."""

    def subscribe(self) -> None:
        """We send workers no commands, and the thread that would listen for them can stall a shutdown."""


def _work(service: Service, names: tuple[str, ...]) -> None:
    try:
        FairWorker(service, names).work(logging_level="WARNING")
    except RedisError as error:
        log.error("Redis is away: %s", error)
    os._exit(0)


def _keep(service: Service) -> None:
    queues, strays = Queues(service), set[bytes]()
    sweep_seconds = service.settings.sweep_seconds
    while True:
        try:
            before, strays = strays, queues.strays()
            for entry in before & strays:
                queues.requeue(entry)
            for task, seconds in ((Sweep(low_priority=True), sweep_seconds), (Redeliver(), sweep_seconds / 2)):
                if queues.redis.set(key("last", task.kind), 1, nx=True, px=int(max(seconds, 1) * 1000)):
                    queues.submit_unless_owed(task)
        except RedisError as error:
            log.error("Redis is away: %s", error)
            time.sleep(1)
        time.sleep(TICK_SECONDS)


def _clean(service: Service) -> None:
    """Apart from the keeper, because deleting folders can take minutes."""
    queues = Queues(service)
    while True:
        prune(service.settings.engine)
        try:
            clones.tidy(service)
            for queue in queues.named.values():
                FailedJobRegistry(queue=queue).cleanup()
                clean_worker_registry(queue)
        except RedisError as error:
            log.error("Redis is away: %s", error)
        time.sleep(service.settings.lease_seconds)
