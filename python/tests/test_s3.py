"""`s3://` paths, `fork` and Ctrl-C, against a server of our own on loopback."""

import multiprocessing
import os
import shutil
import signal
import threading
import uuid

import orcmeta
import pytest
from conftest import write
from s3 import Server

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """A server of `tmp_path`. Its `url` has a new name, since a bucket keeps its endpoint."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    with Server(tmp_path) as server:
        for name, value in {**server.variables, "HOME": str(tmp_path)}.items():
            monkeypatch.setenv(name, value)
        server.url = f"s3://{uuid.uuid4().hex}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_a_table_on_s3_is_read_as_its_local_copy_is(s3, table):
    filters = [("id", ">", 15), ("day", "<", 2)]
    for name in ("", "/day=0", "/day=*/[15].orc"):
        assert orcmeta.read_table(f"{s3.url}/t{name}").equals(orcmeta.read_table(f"{table}{name}"))
    assert orcmeta.read_table(f"{s3.url}/t/day=0/1.orc").shape == (20, 2)
    assert orcmeta.File(f"{s3.url}/t/day=0/1.orc").stripe_statistics().num_rows == 2
    assert orcmeta.read_table(f"{s3.url}/t", None, filters).equals(
        orcmeta.read_table(table, None, filters)
    )


def test_with_an_index_only_the_files_that_may_match_are_requested(s3, table):
    assert orcmeta.build_index(f"{s3.url}/t").files == 6
    s3.requests.clear()
    found = orcmeta.read_table(f"{s3.url}/t", ["name"], [("id", "=", 35)])
    assert found.to_pydict() == {"name": ["n35"]}
    assert {key for key in s3.requests if key.endswith(".orc")} == {"t/day=0/1.orc"}


def test_failures_on_s3_are_pythons_own_exceptions(s3, table):
    with pytest.raises(FileNotFoundError, match="absent"):
        orcmeta.read_table(f"{s3.url}/absent")
    with pytest.raises(PermissionError, match="forbidden"):
        orcmeta.read_table(f"{s3.url}/forbidden")
    stream = orcmeta.read_batches(f"{s3.url}/t")
    shutil.copyfile(table / "day=0" / "0.orc", table / "day=2" / "5.orc")
    with pytest.raises(orcmeta.ChangedError, match=r"5\.orc"):
        stream.read_all()


def in_a_fork(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_children_and_grandchildren_of_a_fork_read_on(s3, table, tmp_path):
    # These statistics are too long to come with the footer, so they are requested when asked for.
    stripes = [[(os.urandom(500).hex(),)] for _ in range(600)]
    write(tmp_path / "long.orc", "struct<s:string>", stripes)
    opened, stream = orcmeta.File(f"{s3.url}/long.orc"), orcmeta.read_batches(f"{s3.url}/t")
    expected = orcmeta.read_table(table)

    def read():
        assert orcmeta.read_table(f"{s3.url}/t").equals(expected)
        assert orcmeta.read_table(table).equals(expected)

    def child():
        assert opened.stripe_statistics()["s"][599]["min"].as_py() == stripes[599][0][0]
        assert stream.read_all().equals(expected)
        in_a_fork(read)

    read()
    s3.requests.clear()
    in_a_fork(child)
    assert "long.orc" in s3.requests
    read()


@pytest.mark.parametrize("call", [orcmeta.read_table, orcmeta.plan, orcmeta.build_index])
def test_ctrl_c_ends_a_call_that_waits(s3, table, call):
    # Both the server and this thread are Python code, which runs only if the call gives up the GIL.
    def interrupt():
        if s3.stalled.wait(60):
            os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        call(f"{s3.url}/stall")
    signal.signal(signal.SIGINT, previous)
    assert len(orcmeta.read_table(f"{s3.url}/t")) == 120
