import pytest

from tests.conformance.case import all_cases

CASES = all_cases()


@pytest.fixture(params=CASES, ids=lambda case: case.name)
def case(request):
    return request.param


@pytest.fixture(params=[case for case in CASES if case.certified], ids=lambda case: case.name)
def certified_case(request):
    return request.param
