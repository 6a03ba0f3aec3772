from threading import Event

from worker.ahead import ahead


def test_work_that_is_not_yet_due_starts_when_its_result_is_wanted():
    with ahead(lambda give_up: "done", after_seconds=3600) as result:
        assert result() == "done"


def test_work_that_is_never_wanted_before_it_is_due_never_starts():
    started = []
    with ahead(started.append, after_seconds=3600):
        pass
    assert not started


def test_work_under_way_is_told_to_give_up():
    started, told = Event(), []
    with ahead(lambda give_up: (started.set(), told.append(give_up.wait(60)))):
        assert started.wait(60)
    assert told == [True]
