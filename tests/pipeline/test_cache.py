import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from config.engine import EngineSettings
from worker.cache import HOUR, Cache, prune
from worker.run import CannotVerify


def test_a_reader_never_sees_half_an_entry_while_others_replace_it(tmp_path):
    cache, texts = Cache(EngineSettings(home=tmp_path)), [letter * 100_000 for letter in "abcd"]

    def put_and_get(text):
        cache.put("kind", "key", text)
        return cache.get("kind", "key")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(put_and_get, texts * 50)) <= set(texts)


def test_an_entry_that_could_not_be_made_is_tried_again(tmp_path):
    cache = Cache(EngineSettings(home=tmp_path))

    def fail():
        raise CannotVerify("The index is away.")

    with pytest.raises(CannotVerify):
        cache.text("kind", "key", fail)
    assert cache.has_failed
    assert cache.text("kind", "key", lambda: "made") == "made"


def test_scopes_share_nothing(tmp_path):
    settings = EngineSettings(home=tmp_path)
    Cache(settings, "one").put("kind", "key", "secret")
    assert Cache(settings, "other").get("kind", "key") is None


def test_pruning_takes_the_least_recently_used_and_nothing_that_may_be_in_use(tmp_path):
    settings = EngineSettings(home=tmp_path, cache_mb=3)
    cache, entries = Cache(settings), {}
    for hours, megabytes in {0: 2, 10: 0.5, 20: 1, 24 * 40: 0}.items():
        entries[hours] = cache.entry(
            "kind", hours, lambda draft, size=megabytes: (draft / "file").write_bytes(bytes(int(size * 2**20)))
        )
        os.utime(entries[hours], (time.time() - hours * HOUR,) * 2)
    prune(settings)
    assert [hours for hours, entry in entries.items() if entry.exists()] == [0, 10]
    assert [note.stem for note in sorted(tmp_path.rglob("*.size"))] == sorted(entries[hours].name for hours in (0, 10))
    (tmp_path / "pruned").unlink()
    prune(EngineSettings(home=tmp_path, cache_mb=1))
    assert [hours for hours, entry in entries.items() if entry.exists()] == [0]
