import pytest

from tests.support.uploads import AWS_ENVIRONMENT


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in AWS_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
