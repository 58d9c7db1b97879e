import io
from itertools import product

import pytest
from attrs import evolve

from recipe_build.report.terminal.summary import print_summary
from recipe_build.run.results import Result, Run
from recipe_build.state import manifest

DEVICES = ["cpu", "cuda", "hip", "ocl"]


class Sample:
    """Results to report on, with their logs in a temporary folder."""

    def __init__(self, folder):
        self.folder = folder
        self.logs = 0

    def result(self, name="t", status="passed", axes=None, output=None, test=None, **fields):
        if output is not None:
            self.logs += 1
            path = self.folder / f"{self.logs}.log"
            path.write_bytes(output if isinstance(output, bytes) else output.encode())
            fields["log"] = str(path)
        return Result(manifest.Test(name, axes=axes or {}, **(test or {})), status, **fields)

    def matrix(self, status=lambda **axes: "passed", **axes):
        cells = [dict(zip(axes, map(str, row), strict=True)) for row in product(*axes.values())]
        return [self.result("_".join(cell.values()), status(**cell), cell) for cell in cells]

    def halo(self, fails=lambda send, recv, ranks: False):
        def status(send, recv, ranks):
            if "hip" in (send, recv):
                return "skipped"
            return "failed" if fails(send, recv, ranks) else "passed"

        return self.matrix(status, send=DEVICES, recv=DEVICES, ranks=[1, 2, 4])

    def collectives(self, fails=lambda name: False):
        def one(name, of, **axes):
            axes["source"] = f"functional/{of}_test.cpp"
            return self.result(name, "failed" if fails(name) else "passed", axes)

        mapped = {
            "allreduce": "direct rabenseifner nreduce ring ring_rma recursive_doubling 2d",
            "bcast": "direct ring naive",
            "reduce": "direct rabenseifner tree",
        }
        plain = {"allgatherv": "direct naive flat", "alltoall": "direct naive", "allreduce": "ring"}
        results = [one(f"{op}_test", op) for op in mapped | plain]
        for op in mapped:
            for algo, procs in product(mapped[op].split(), ["2:1", "2:2"]):
                results.append(one(f"{op}_{algo}_{procs}", op, op=op, algo=algo, map=procs))
        for op in plain:
            results += [one(f"{op}_{algo}", op, op=op, algo=algo) for algo in plain[op].split()]
        return results

    def across(self, results, **axes):
        """What `results(**preset)` gives for each preset. A string is why it has no tests here."""
        found = []
        for row in product(*axes.values()):
            own = dict(zip(axes, row, strict=True))
            name = "-".join(row)
            if isinstance(given := results(**own), str):
                whole = {"preset": name, "whole_preset": True}
                found.append(self.result(name, "skipped", own, test=whole, reason=given))
                continue
            for result in given:
                test = result.test
                test = test._replace(
                    name=f"{test.name} [{name}]", preset=name, axes=own | test.axes
                )
                found.append(evolve(result, test=test))
        return found

    def run(self, results, project="demo", **fields):
        return Run(project, results, 1.23, 1_700_000_000.0, **fields)

    def summary(self, results, encoding="utf-8", verbose=False, grid=None, **fields):
        stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
        print_summary(self.run(results, **fields), stream, verbose, grid)
        return stream.buffer.getvalue().decode(encoding)


@pytest.fixture
def sample(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)
    return Sample(tmp_path)
