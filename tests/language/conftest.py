import os

import pytest

from recipe_build.base.inputs import Inputs
from recipe_build.language.declarations import Evaluation
from recipe_build.language.evaluator import evaluate
from recipe_build.language.frames import Request, Setting
from recipe_build.language.lookups import UnknownHost
from recipe_build.syntax.loader import Loader


@pytest.fixture
def evaluated(project, monkeypatch):
    """Evaluate a recipe in this process, with no look-ups. Keywords are -D settings."""
    monkeypatch.chdir(project.root)

    def run(text, chosen_profile=None, **settings):
        project.recipe(text)
        given = {name: Setting(value, str(project.root)) for name, value in settings.items()}
        request = Request(UnknownHost(), Inputs(os.environ), Loader(), given, chosen_profile)
        return evaluate(Evaluation(str(project.root)), request)

    return run


@pytest.fixture
def valid(evaluated):
    def run(text, **keywords):
        result = evaluated(text, **keywords)
        assert not result.errors, "\n".join(map(str, result.errors))
        return result

    return run
