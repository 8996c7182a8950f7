import pytest

from tests.support.redis import RedisServer


@pytest.fixture(params=["folder", "redis"])
def state(request, tmp_path):
    """The setting that gives a crawl its state, for each kind of store."""
    if request.param == "folder":
        yield {"JOBDIR": str(tmp_path / "state")}
    else:
        with RedisServer(tmp_path) as server:
            yield {"HTMLQ_FRONTIER": server.url}
