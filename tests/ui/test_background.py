import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from lyaviz.ui.kit.background import Latest, pause


def in_a_loop(coroutine):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, asyncio.wait_for(coroutine, 20)).result()


def test_superseded_jobs_stop_or_never_start():
    ran, begun, go_on = [], threading.Event(), threading.Event()

    def first():
        begun.set()
        go_on.wait()
        pause()
        ran.append("first")

    async def scenario():
        delivered = asyncio.Queue()
        latest = Latest(delivered.put_nowait)
        latest.request(first)
        begun.wait()
        for value in range(50):
            latest.request(lambda value=value: ran.append(value) or value)
        go_on.set()
        return await delivered.get()

    assert in_a_loop(scenario()) == 49
    assert ran == [49]


def test_an_error_is_delivered_in_place_of_a_value():
    delivered = []
    Latest(delivered.append).request(lambda: int("x"))
    assert isinstance(delivered[0], ValueError)
