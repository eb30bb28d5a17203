import os
import subprocess
import sys
import time

import psutil
import pytest

from pix2g_kg.schema.errors import MissingExtraError, SiteError
from pix2g_kg.store.child import ChildProcess
from tests.service.rig import until


class Example:
    def echo(self, value, after=0.0):
        print("a library's chatter")
        time.sleep(after)
        return value

    def refuse(self):
        raise MissingExtraError("Seeing", "vision")

    def fail(self):
        return 1 / 0

    def die(self):
        os._exit(1)


@pytest.fixture
def child():
    with ChildProcess(f"{__name__}:Example", if_ended=SiteError("gone"), quiet=True) as child:
        yield child


def test_a_slow_call_holds_up_no_other_and_errors_arrive_whole(child):
    slow = child.submit("echo", "slow", after=600)
    assert child.submit("echo", b"x" * 1_000_000).result() == b"x" * 1_000_000
    with pytest.raises(MissingExtraError, match=r"^Seeing needs the 'vision' extra"):
        child.submit("refuse").result()
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        child.submit("fail").result()
    assert not slow.done()


def test_calls_fail_once_the_child_is_gone(child):
    slow = child.submit("echo", "slow", after=600)
    child.submit("die")
    with pytest.raises(SiteError, match="gone"):
        slow.result()
    with pytest.raises(SiteError, match="gone"):
        child.submit("echo", 1)


def test_a_busy_child_ends_when_its_parent_is_killed():
    script = (
        "from pix2g_kg.store.child import ChildProcess as C; child = C('threading:Event', if_ended=None); "
        "child.submit('wait'); child.submit('is_set').result(); print(child.process.pid, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        orphan = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    until(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE)
