import pytest


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_developers_own_set_up():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("DAGSTER_HOME", "RESTOCK_WEBHOOK", "RESTOCK_TODAY"):
            patch.delenv(name, raising=False)
        yield
