import pytest

from tests.formats.writers import BALL, NARROW, NLIVE


@pytest.fixture(scope="module", params=[BALL, NARROW], ids=["wide", "narrow"])
def arrays(request):
    return request.param.sample(NLIVE)


@pytest.fixture(scope="module")
def narrow():
    return NARROW.sample(NLIVE)
