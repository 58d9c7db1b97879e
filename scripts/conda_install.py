"""`conda_install.py PREFIX SPEC...`: install from conda-forge where there is no micromamba."""

import asyncio
import sys

import rattler


async def install(prefix: str, specifications: list[str]) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specifications, virtual_packages=machine)
    await rattler.install(records, target_prefix=prefix, show_progress=False)


asyncio.run(install(sys.argv[1], sys.argv[2:]))
