import pytest

from skillkeeper.forge import transport
from support.hosted import Hosted


@pytest.fixture
def forge_login(gitea, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", f"{gitea.url}/api/v1")
    monkeypatch.setenv("GITHUB_TOKEN", gitea.token)
    monkeypatch.setattr(transport, "PAUSE_S", 0)
    monkeypatch.setattr(transport, "WRITE_SPACING_S", 0)
    return gitea


@pytest.fixture
def hosted(forge_login, parcels):
    return Hosted(forge_login, parcels)
