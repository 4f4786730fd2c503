import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of others' models and inputs, which the project does not carry."""
    setting = os.environ.get("ARENITE_SHARED")
    if not setting or not Path(setting).is_dir():
        pytest.skip("ARENITE_SHARED does not name the folder of shared models")
    return Path(setting).resolve()


def _fail_skip_in_ci(report):
    """CI has everything installed, so a skip there would hide a test that never runs."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skip. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))
