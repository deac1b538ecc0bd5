"""A load generator that is light enough to share two cores with the service."""

import asyncio
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


class Connection:
    """HTTP/1.1 with keep-alive, and nothing else."""

    @classmethod
    async def to(cls, port: int) -> "Connection":
        connection = cls()
        connection.reader, connection.writer = await asyncio.open_connection("127.0.0.1", port)
        return connection

    async def post(self, path: str, body: dict) -> dict:
        content = json.dumps(body).encode()
        self.writer.write(
            b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s"
            % (path.encode(), len(content), content)
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        answer = await self.reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
        assert head.split()[1] == b"200", answer
        return json.loads(answer)


@dataclass
class Load:
    """Each visit is a decision for one of 10,000 users, and then its reward. `more` draws a request's other fields."""

    port: int
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    more: Callable[[np.random.Generator], dict] = lambda _: {}

    async def _visit(self, connection: Connection) -> float:
        """Returns when the decision came."""
        user = int(self.rng.integers(10_000))
        request = {"user": {"id": f"u{user}", "features": {"age": 18 + user % 50, "town": f"t{user % 97}"}}}
        decision, came = await connection.post("/v1/rank", request | self.more(self.rng)), time.perf_counter()
        is_click = self.rng.random() < (0.2 if int(decision["items"][0]["id"][1:]) % 5 == user % 5 else 0.03)
        await connection.post("/v1/rewards", {"event_id": decision["event_id"], "value": int(is_click)})
        return came

    async def flat_out(self, visits: int) -> float:
        """Visits a second, from 32 connections."""

        async def caller() -> None:
            connection = await Connection.to(self.port)
            for _ in range(visits // 32):
                await self._visit(connection)
            connection.writer.close()

        started = time.perf_counter()
        await asyncio.gather(*(caller() for _ in range(32)))
        return visits // 32 * 32 / (time.perf_counter() - started)

    async def paced(self, rate: float, seconds: float) -> np.ndarray:
        """Each decision's milliseconds, from when it was due to be sent. Arrivals are random and wait for no answer."""
        idle = [await Connection.to(self.port) for _ in range(16)]

        async def visit(due: float) -> float:
            connection = idle.pop() if idle else await Connection.to(self.port)
            came = await self._visit(connection)
            idle.append(connection)
            return 1e3 * (came - due)

        visits = []
        for due in time.perf_counter() + np.cumsum(self.rng.exponential(1 / rate, int(rate * seconds))):
            await asyncio.sleep(due - time.perf_counter())
            visits.append(asyncio.create_task(visit(due)))
        times = np.array(await asyncio.gather(*visits))
        for connection in idle:
            connection.writer.close()
        return times
