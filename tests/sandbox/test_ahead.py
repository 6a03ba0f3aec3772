from concurrent.futures import CancelledError

import sandbox


def test_work_runs_once_and_only_if_started():
    runs = []
    with sandbox.Ahead(lambda: runs.append(1)):
        pass
    assert not runs
    with sandbox.Ahead(lambda: runs.append(1)) as work:
        work.start()
        work.start().result()
    assert runs == [1]


def test_work_that_is_given_up_gets_no_result_that_it_could_keep():
    with sandbox.Ahead(lambda: sandbox.run(sandbox.Box(), ["sleep", "3600"])) as work:
        future = work.start()
    assert isinstance(future.exception(), CancelledError)
