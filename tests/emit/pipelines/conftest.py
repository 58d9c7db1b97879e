import subprocess

import pytest
import yaml

from support import tool


@pytest.fixture
def written(project):
    """Write the project's pipeline for a service, check it against the schema, and parse it."""

    def write(service, *arguments):
        name = ".gitlab-ci.yml" if service == "gitlab" else ".github/workflows/recipe.yml"
        project.run("ci", service, "-o", name, *arguments)
        schema = "vendor.gitlab-ci" if service == "gitlab" else "vendor.github-workflows"
        checks = [[tool("check-jsonschema"), "--builtin-schema", schema, name]]
        if service == "github":
            labels = project.write("actionlint.yml", "self-hosted-runner: {labels: [nvidia]}")
            checks.append([tool("actionlint"), "-shellcheck=", "-config-file", labels, name])
        for check in checks:
            done = subprocess.run(check, cwd=project.root, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
        return yaml.safe_load((project.root / name).read_text())

    return write
