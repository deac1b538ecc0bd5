"""The service and PostgreSQL as real processes on the loopback address, for tests and benchmarks."""

import glob
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil


def eventually(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never came about"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Service:
    def __init__(self, store, *options, key=None, rank_key=""):
        self.rank_key = rank_key
        self.store, self.options, self.key, self.port = str(store), options, key, 0
        self.start()

    def start(self):
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-m", "pairbandit", "serve", self.store, "--port", str(self.port), *self.options]
        variables = os.environ | {"PAIRBANDIT_KEY": self.key or "", "PAIRBANDIT_RANK_KEY": self.rank_key}
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self.errors, env=variables)
        address = self.process.stdout.readline()
        assert address, self.said()
        self.port = int(address.rsplit(b":", 1)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        eventually(lambda: self.pids("learner"))

    def said(self):
        return os.pread(self.errors.fileno(), 1 << 24, 0).decode()

    def pids(self, role):
        started = map(int, re.findall(rf"Started a {role} as process (\d+)", self.said()))
        return [process.pid for pid in started for process in self.family() if process.pid == pid]

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._reap()
        eventually(self._port_is_free)

    def stop(self):
        self.process.terminate()
        self._reap()

    def _reap(self):
        self.process.wait(30)
        self.process.stdout.close()

    def _port_is_free(self):
        with suppress(OSError), socket.create_server(("127.0.0.1", self.port)):
            return True

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    def call(self, method, path, body=None, **headers):
        """The code and the answer."""
        headers = ({"Authorization": f"Bearer {self.key}"} if self.key else {}) | headers
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict | list) else body, headers)
            response = connection.getresponse()
            is_json = response.getheader("content-type") == "application/json"
            return response.status, json.load(response) if is_json else response.read().decode()

    def ask(self, method, path, body=None):
        code, answer = self.call(method, path, body)
        assert code == 200, answer
        return answer

    def rank(self, **request):
        return self.ask("POST", "/v1/rank", request)

    def status(self):
        return self.ask("GET", "/v1/status")

    def stock(self, items):
        self.ask("PUT", "/v1/items", {"items": [{"id": name, "features": own} for name, own in items.items()]})


def postgres_programs():
    """The folder of the server's programs, which Debian keeps off the path."""
    found = max(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"), default=None) or shutil.which("pg_ctl")
    return found and Path(found).resolve().parent


class Postgres:
    """A server of its own, in a temporary folder. It refuses to run as root, so root lends it to the user postgres."""

    def __init__(self):
        self.folder, self.port, self._databases = Path(tempfile.mkdtemp()), free_port(), 0
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()

    def start(self):
        self._run("pg_ctl", "-D", "data", "-l", "log", "-w", "-o", f"-p {self.port} -h 127.0.0.1 -k ''", "start")

    def crash(self):
        """With no checkpoint, so that it has to recover."""
        self._run("pg_ctl", "-D", "data", "-w", "-m", "immediate", "stop")

    def new_store(self, *options):
        self._databases += 1
        self._run(
            "createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "tester", *options, f"store{self._databases}"
        )
        return f"postgresql://tester@127.0.0.1:{self.port}/store{self._databases}"

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.crash()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


class PgBouncer:
    """In transaction mode, with fewer connections than the service has, so that they are shared."""

    @staticmethod
    def program():
        return shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")

    def __init__(self, postgres):
        self._postgres, self.port = postgres, free_port()
        (postgres.folder / "users.txt").write_text('"tester" ""')
        (postgres.folder / "bouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users.txt\npool_mode = transaction\ndefault_pool_size = 3\n"
        )
        command = [self.program(), "-q", "bouncer.ini"]
        self._process = subprocess.Popen(command, cwd=postgres.folder, user=postgres._user)
        eventually(self._is_listening)

    def _is_listening(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def new_store(self):
        return self._postgres.new_store().replace(f":{self._postgres.port}/", f":{self.port}/")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()
