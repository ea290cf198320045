import pytest


@pytest.fixture
def timeless():
    """Drop the one field in which two runs of a sweep may differ."""
    return lambda records: [{**record, "seconds": None} for record in records]
