import pytest
from running_service import Postgres, postgres_programs


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg", reason="needs the extra postgres")
    if not postgres_programs():
        pytest.skip("needs a PostgreSQL server's programs, such as Debian's package postgresql")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    """The address of a store that has yet to be made."""
    return str(tmp_path / "store.db") if request.param == "sqlite" else request.getfixturevalue("postgres").new_store()
