import gc
import time
from concurrent.futures import ThreadPoolExecutor

from worker.syntax import parse_module


def test_threads_can_parse_while_the_collector_lets_others_run():
    def yield_to_others(*_):
        time.sleep(0)

    def parse_at_depth(depth):
        return parse_at_depth(depth - 1) if depth else len(parse_module("x = [1, 2]\n" * 500).body)

    gc.callbacks.append(yield_to_others)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(parse_at_depth, range(40))) == {500}
    finally:
        gc.callbacks.remove(yield_to_others)
