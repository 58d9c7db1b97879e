import os

import pytest

from recipe_build.base.inputs import Inputs
from recipe_build.generate.reading import read_project
from recipe_build.language.declarations import Evaluation
from recipe_build.language.frames import Request
from recipe_build.language.questions import UnknownHost
from recipe_build.model.configuration import Setting
from recipe_build.syntax.loader import Loader


@pytest.fixture
def evaluated(project, monkeypatch):
    """Evaluate a recipe in this process, with no look-ups. Keywords are -D settings."""
    monkeypatch.chdir(project.root)

    def run(text, chosen_profile=None, **settings):
        project.recipe(text)
        given = {name: Setting(value, str(project.root)) for name, value in settings.items()}
        request = Request(UnknownHost(), Inputs(os.environ), Loader(), given, chosen_profile)
        evaluation = Evaluation(str(project.root))
        read_project(evaluation, request)
        return evaluation

    return run


@pytest.fixture
def valid(evaluated):
    def run(text, **keywords):
        result = evaluated(text, **keywords)
        assert not result.project.log.errors, "\n".join(map(str, result.project.log.errors))
        return result

    return run
