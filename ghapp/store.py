"""Runs, their events and their results in Redis: all that machines share. Every key expires."""

import os
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic import ValidationError
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from config.environment import ConfigurationError
from config.service import ServiceSettings
from ghapp.records import Repository, Result, RunRecord, Stored
from worker.run import Event, Run, Verdict

DAY = 86_400
MAX_EVENTS = 2000
REUSE_SECONDS = DAY  # what a repository leaves unpinned drifts, so an answer ages
PRIVATE_SOCKET = "redis/redis.sock"

S = TypeVar("S", bound=Stored)


def connect(settings: ServiceSettings) -> Redis:
    """`REDIS_URL`, else the private server of `greenbump serve`. With Redis away, a call fails at once."""
    url = settings.redis_url
    if not url:
        # A socket's path may be 107 bytes long at most; through a descriptor, any home is short enough.
        url = f"unix:///proc/self/fd/{os.open(settings.engine.home, os.O_PATH)}/{PRIVATE_SOCKET}"
    try:
        redis = Redis.from_url(url, socket_connect_timeout=2, socket_timeout=5, retry=Retry(NoBackoff(), 1))
        redis.connection_pool.connection_class(**redis.connection_pool.connection_kwargs)  # it connects only when used
    except (TypeError, ValueError):
        raise ConfigurationError("REDIS_URL has an option after its `?` that is unknown or malformed.") from None
    return redis


def key(*parts: object) -> str:
    return ":".join(map(str, ("greenbump", *parts)))


def _parse(kind: type[S], stored: bytes | None) -> S | None:
    try:
        return kind.model_validate_json(stored) if stored else None
    except ValidationError:
        return None


class Spend:
    """An installation's estimated spend on models today, by UTC."""

    def __init__(self, redis: Any, installation: int) -> None:
        self._redis, self._installation = redis, installation

    @property
    def _key(self) -> str:
        return key("installation", self._installation, "spend", datetime.now(UTC).date())

    def dollars(self) -> float:
        return float(self._redis.get(self._key) or 0)

    def add(self, dollars: float) -> None:
        self._redis.pipeline().incrbyfloat(self._key, dollars).expire(self._key, 2 * DAY).execute()


class Store:
    def __init__(self, redis: Redis, retention_days: int = 30) -> None:
        self.redis: Any = redis  # redis-py types every reply as possibly awaitable
        self.retention = retention_days * DAY

    def add(self, record: RunRecord, result: Result | None = None) -> RunRecord:
        """Store a new record as the current one of its subject. With a result, it is finished from the start."""
        with self.redis.pipeline() as pipe:
            if result:
                record = record.model_copy(update=RunRecord.finished_with(result.run))
                pipe.set(key("run", record.id, "result"), result.model_dump_json(), ex=self.retention)
            pipe.set(key("run", record.id), record.model_dump_json(), ex=self.retention)
            pipe.set(self.key_of(record.repository, "current", record.subject), record.id, ex=self.retention)
            own = self.key_of(record.repository, "runs")
            for index in (own,) if record.verdict == Verdict.NO_BUMP else (own, key("runs")):
                pipe.zadd(index, {record.id: record.created_at}).expire(index, self.retention)
                pipe.zremrangebyscore(index, 0, time.time() - self.retention)
            pipe.execute()
        return record

    def record(self, run_id: str) -> RunRecord | None:
        return _parse(RunRecord, self.redis.get(key("run", run_id)))

    def current(self, repository: Repository, subject: str) -> RunRecord | None:
        """A finished run whose result cannot be read counts as lost, or it would be waited for without end."""
        run_id = self.redis.get(self.key_of(repository, "current", subject))
        record = self.record(run_id.decode()) if run_id else None
        return None if record and record.state == "finished" and not self.result(record.id) else record

    def records(self, limit: int = 200, offset: int = 0) -> list[RunRecord]:
        """Newest first. Pull requests that are no bump are left out."""
        return self._records(self.redis.zrevrange(key("runs"), offset, offset + limit - 1))

    def update(self, record: RunRecord, **changes: object) -> RunRecord:
        """Change some fields, keeping what others changed meanwhile. A run that is over keeps its state."""

        def change(pipe: Any) -> RunRecord:
            stored = _parse(RunRecord, pipe.get(key("run", record.id)))
            if stored is None:
                return record.model_copy(update={"state": "cancelled"})
            changed = stored.model_copy(update=changes | ({"state": stored.state} if stored.is_over else {}))
            pipe.multi()
            pipe.set(key("run", record.id), changed.model_dump_json(), keepttl=True)
            return changed

        updated: RunRecord = self.redis.transaction(change, key("run", record.id), value_from_callable=True)
        return updated

    def finish(self, record: RunRecord, result: Result) -> None:
        """Of two results for one run the first stands, because it may have been shown already."""
        self.redis.set(key("run", record.id, "result"), result.model_dump_json(), ex=self.retention, nx=True)
        run = (self.result(record.id) or result).run
        if run.verdict == Verdict.NO_BUMP:
            self.redis.zrem(key("runs"), record.id)
        self.update(record, **RunRecord.finished_with(run))

    def result(self, run_id: str) -> Result | None:
        return _parse(Result, self.redis.get(key("run", run_id, "result")))

    def run(self, run_id: str) -> Run | None:
        result = self.result(run_id)
        return result.run if result else None

    def add_event(self, run_id: str, event: Event) -> None:
        events = key("run", run_id, "events")
        with self.redis.pipeline() as pipe:
            pipe.rpush(events, event.model_dump_json()).ltrim(events, 0, MAX_EVENTS - 1)
            pipe.expire(events, self.retention).execute()

    def events(self, run_id: str, start: int = 0) -> list[Event]:
        """The run's events from position `start` on. The list only grows."""
        return [Event.model_validate_json(row) for row in self.redis.lrange(key("run", run_id, "events"), start, -1)]

    def keep_for_reuse(self, repository: Repository, inputs: str, result: Result) -> None:
        self.redis.set(self.key_of(repository, "reuse", inputs), result.model_dump_json(), ex=REUSE_SECONDS)

    def reusable(self, repository: Repository, inputs: str) -> Result | None:
        return _parse(Result, self.redis.get(self.key_of(repository, "reuse", inputs)))

    def spend(self, installation: int) -> Spend:
        return Spend(self.redis, installation)

    def mark_read(self, repository: Repository, pull: int, *comments: int) -> None:
        """These comments hold no command that is still to be carried out."""
        if comments:
            read = self.key_of(repository, "read", pull)
            self.redis.pipeline().sadd(read, *comments).expire(read, self.retention).execute()

    def comments_read(self, repository: Repository, pull: int) -> set[int]:
        return set(map(int, self.redis.smembers(self.key_of(repository, "read", pull))))

    def put(self, table: str, field: object, value: object) -> None:
        self.redis.pipeline().hset(table, str(field), str(value)).expire(table, self.retention).execute()

    def table(self, table: str) -> dict[str, str]:
        return {field.decode(): value.decode() for field, value in self.redis.hgetall(table).items()}

    def watch(self, repository: Repository, subject: str, settled_at: str = "") -> None:
        """The sweep returns to a subject until it is settled, and whenever GitHub's listing of it differs from then."""
        self.put(self.key_of(repository, "watched"), subject, settled_at)
        self.put(key("repositories"), repository.scope, repository.model_dump_json())

    def unwatch(self, repository: Repository, subject: str) -> None:
        self.redis.hdel(self.key_of(repository, "watched"), subject)

    def watched(self, repository: Repository) -> dict[str, str]:
        return self.table(self.key_of(repository, "watched"))

    def repositories(self) -> list[Repository]:
        """Those of which we hold anything."""
        return [Repository.model_validate_json(row) for row in self.table(key("repositories")).values()]

    def suspend_repository(self, repository: Repository) -> None:
        for record in self._records(self.redis.zrange(self.key_of(repository, "runs"), 0, -1)):
            if not record.is_over:
                self.update(record, state="cancelled")

    def delete_repository(self, repository: Repository) -> None:
        """Its runs stop when their records are gone, and each machine deletes its own files on seeing the mark."""
        self.redis.set(key("removed", repository.scope), time.time(), ex=self.retention)
        for run_id in map(bytes.decode, self.redis.zrange(self.key_of(repository, "runs"), 0, -1)):
            self.redis.delete(key("run", run_id), key("run", run_id, "result"), key("run", run_id, "events"))
            self.redis.zrem(key("runs"), run_id)
        self.delete_under(self.key_of(repository))
        self.redis.hdel(key("repositories"), repository.scope)

    def removed_at(self, scope: str) -> float:
        return float(self.redis.get(key("removed", scope)) or 0)

    def delete_under(self, prefix: str) -> None:
        for found in self.redis.scan_iter(f"{prefix}:*", count=1000):
            self.redis.delete(found)

    @staticmethod
    def key_of(repository: Repository, *parts: object) -> str:
        return key("installation", repository.installation, repository.id, *parts)

    def _records(self, run_ids: Iterable[bytes]) -> list[RunRecord]:
        rows = self.redis.mget([key("run", run_id.decode()) for run_id in run_ids])
        return [record for row in rows if (record := _parse(RunRecord, row))]
