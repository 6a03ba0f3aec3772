import pytest

from config.engine import EngineSettings
from tests.kit import as_bytes
from worker.install import Bench
from worker.recipe.model import Recipe
from worker.workspace import workspace


@pytest.fixture
def project(tmp_path):
    with workspace(EngineSettings(), None) as store:

        def project(files, hang_seconds=300, **recipe):
            tree = store.snapshot(tmp_path, []).with_changes({path: as_bytes(text) for path, text in files.items()})
            return Bench(Recipe(".", "3.11", **recipe), EngineSettings(hang_seconds=hang_seconds), "runners").install(
                tree
            )

        yield project
