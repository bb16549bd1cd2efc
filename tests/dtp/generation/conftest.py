import pytest

from tests.support.dtps import apply, connect


@pytest.fixture
def weekly(db, erp, dw):
    """The connections, and the templates Weekly and Changes."""
    connect(erp, dw)
    apply(dtp_templates=[{"name": "Weekly", "package_size": 700}, {"name": "Changes", "extraction": "delta"}])
