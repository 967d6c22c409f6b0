from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from hocsearch.lazy import unshared_property


def test_two_instances_compute_at_the_same_time_and_only_once():
    both = Barrier(2, timeout=20)

    class Thing:
        @unshared_property
        def place(self):
            return both.wait()

    things = [Thing(), Thing()]
    with ThreadPoolExecutor(2) as workers:
        places = list(workers.map(lambda thing: thing.place, things))
    assert sorted(places) == [0, 1] and [thing.place for thing in things] == places
