from worker.ahead import Ahead


def test_work_runs_once_and_only_if_started():
    runs = []
    with Ahead(runs.append):
        pass
    assert not runs
    with Ahead(runs.append) as work:
        work.start()
        work.start().result()
    assert len(runs) == 1


def test_work_under_way_is_told_to_give_up():
    with Ahead(lambda give_up: give_up.wait(60)) as work:
        told = work.start()
    assert told.result()
