import psutil
import pytest
from run.harness import MpiSuite, wait_until


@pytest.fixture
def site_file(tmp_path):
    """The site's settings, for a run that has RECIPE_SITE name it."""
    path = tmp_path / "site.toml"
    path.write_text("")
    return path


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


class ClusterSuite(MpiSuite):
    within = ()  # A command that makes a job, and runs the rest in it.

    def command(self, *arguments):
        return self.cluster.inside(*self.within, *super().command(*arguments))

    def send(self, started, number):
        """Signal the runner itself, and not the nsenter that started it."""
        psutil.Process(started.pid).children()[0].send_signal(number)

    def wait_for(self, *names):
        wait_until(lambda: all((self.root / name).exists() for name in names))

    def survivors(self):
        """Processes of the suite's runs. Their variables may stay on Slurm's own."""
        return [command for command in self.leftovers() if isinstance(command, list) and command]


@pytest.fixture
def suite(cluster, tmp_path, programs, site_file):
    suite = ClusterSuite(tmp_path / "a $uite's: 100% home", cluster.folder / tmp_path.name[-9:])
    suite.temporary.mkdir(exist_ok=True)
    suite.cluster = cluster
    suite.env |= cluster.env | {"RECIPE_SITE": str(site_file)}
    yield suite.use("mpich", programs)
    try:
        wait_until(lambda: not cluster.jobs())  # No run may leave its allocation behind.
    finally:
        cluster.ask("scancel", "--user=root")
