"""Export a circle of static libraries, so that any tool links it as a group.

CMake and pkg-config keep no flags around libraries. So the group is a linker script, as glibc's
`libc.so` is, which each member needs, and which needs all that the members do.
"""

from __future__ import annotations

import os
from collections.abc import Sequence

from attrs import evolve

from recipe_build.host.model import Usage
from recipe_build.plan.install.model import PREFIX, Component, Entry, InstallPlan


def grouped(members: Sequence[Component], install: InstallPlan) -> list[Component]:
    """The components that stand for these. The script joins the install."""
    libdir, names = f"{PREFIX}/{install.layout.libdir}", {each.name for each in members}
    files = [each.location.removeprefix(f"{libdir}/") for each in members if each.location]
    if not files:
        return list(members)
    script = f"{os.path.basename(files[0]).removesuffix('.a')}.group"
    listed = " ".join(f'"{file}"' for file in files)
    install.add(f"{install.layout.libdir}/{script}", Entry(text=f"GROUP({listed})\n"))
    needs = dict.fromkeys(n for each in members for n in (*each.requires, *each.link_requires))
    links = dict.fromkeys(tuple(each.usage.link) for each in members)
    group = Component(
        f"group.{members[0].name}",
        "archive",
        f"{libdir}/{script}",
        # Before version 2.35, ld doesn't look beside a script for the files that it names.
        usage=Usage(link=(f"-L{libdir}", *(word for link in links for word in link))),
        cxx_runtime=max((each.cxx_runtime for each in members), key=len),
        link_requires=[name for name in needs if name not in names],
        is_helper=True,
    )
    return [
        group,
        *(
            each._replace(
                usage=evolve(each.usage, link=()), link_requires=[*each.link_requires, group.name]
            )
            for each in members
        ),
    ]
