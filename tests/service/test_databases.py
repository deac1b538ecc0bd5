"""What SQLite, PostgreSQL and PgBouncer need of the service."""

import sqlite3
import subprocess
import sys
import time

import pytest
from running_service import PgBouncer, Service, eventually
from service_audit import Callers
from stores import Store

import pairbandit as pb
from pairbandit.cli import main
from pairbandit.events.database import has_wal_reset_fault
from pairbandit.events.entries import history
from pairbandit.events.opening import prepare


def test_it_runs_behind_pgbouncer_in_transaction_mode(postgres, tmp_path):
    if not PgBouncer.program():
        pytest.skip("needs PgBouncer, such as Debian's package pgbouncer")
    with PgBouncer(postgres) as bouncer, Service(bouncer.new_store(), "--workers", "2", "--wait", "2") as service:
        service.stock({f"m{n}": {} for n in range(9)})
        callers = Callers([service], pause=0.01)
        eventually(lambda: len(callers.shown) > 100)
        assert main(["backup", service.store, "-o", str(tmp_path / "copy.db")]) == 0
        assert not callers.faults() and "503" not in service.said()


def test_a_slow_reader_outlasts_the_server_s_idle_limit(postgres):
    with Store(postgres.new_store() + "?options=-c%20idle_in_transaction_session_timeout%3D200") as store:
        store.stock({"a": {}})
        store.rank("e")
        with store.database.reading() as connection:
            time.sleep(0.5)
            assert len(list(history(connection))) == 1


def test_a_database_that_is_not_utf_8_is_refused(postgres):
    with pytest.raises(pb.InvalidInputError, match="encoding LATIN1"):
        prepare(postgres.new_store("-E", "LATIN1", "-T", "template0", "--locale=C"), None)


def test_an_old_sqlite_and_windows_are_refused_before_a_store_is_made(tmp_path, monkeypatch, capsys):
    command = ["serve", str(tmp_path / "s.db"), "--port", "0"]
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert main(command) == 1 and "SQLite 3.35 or later" in capsys.readouterr().err
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        assert main(command) == 1
    assert "WSL" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_writers_take_turns_where_sqlite_has_the_wal_reset_fault(tmp_path, monkeypatch):
    versions = [(3, 40, 1), (3, 44, 5), (3, 44, 6), (3, 45, 0), (3, 50, 7), (3, 51, 2), (3, 51, 3), (3, 53, 0)]
    assert list(map(has_wal_reset_fault, versions)) == [True, True, False, True, False, True, False, False]
    monkeypatch.setattr(sqlite3, "sqlite_version_info", versions[0])
    other = [sys.executable, "-c", f"import filelock; filelock.FileLock({str(tmp_path / 's.db-lock')!r}).acquire(0)"]
    with Store(tmp_path / "s.db") as store:
        with store.database.writing():
            assert b"Timeout" in subprocess.run(other, capture_output=True).stderr
        assert subprocess.run(other).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to limit a running process")
def test_a_full_disk_fails_the_health_check_and_is_logged(tmp_path):
    import resource

    def limit_files(size):
        for pid in service.pids("worker"):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Service(tmp_path / "s.db") as service:
        service.stock({f"m{n}": {} for n in range(3000)})
        assert service.call("GET", "/health")[0] == 200
        limit_files(20_000)  # room for its messages, and for no more of the store
        eventually(lambda: service.call("GET", "/health")[0] == 503)
        assert service.call("POST", "/v1/rank", {})[0] == 503 and "Answered 503: cannot use" in service.said()
        limit_files(resource.RLIM_INFINITY)
        eventually(lambda: service.call("GET", "/health")[0] == 200 and service.rank())
