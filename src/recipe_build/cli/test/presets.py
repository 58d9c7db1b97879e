"""`recipe test --preset` and `--across`: the same command, on several build folders."""

from __future__ import annotations

import argparse
import os

from recipe_build.base.diagnostics import RecipeError
from recipe_build.cli.test.affected import affected_names
from recipe_build.cli.test.combined import AbsentMember, CombinedSuite, Member
from recipe_build.cli.test.selecting import narrowed
from recipe_build.presets.choosing import chosen_presets
from recipe_build.presets.folder import flags_for
from recipe_build.presets.generating import Absent, generated
from recipe_build.state import layout
from recipe_build.state.manifest import Manifest, Test
from recipe_build.state.preset_mark import PresetChoice
from recipe_build.workspace import Workspace


def preset_suite(
    plain: Workspace, choice: PresetChoice, options: argparse.Namespace
) -> CombinedSuite:
    presets = chosen_presets(plain, choice)
    wanted = narrowed({preset.name: preset.axes for preset in presets}, options)
    plain.adopt()
    folders, absent = generated(plain, [preset for preset in presets if preset.name in wanted])
    for each in absent if options.shard else ():
        raise RecipeError(
            f"--shard needs every preset, and `{each.preset.name}` is not here: {each.reason}",
            help="shards must be the same on every machine; leave it out with --preset or --where",
        )
    members = [
        Member(f.preset.name, f.preset.axes, f, f.build_dir, f.changed_variables) for f in folders
    ]
    if options.affected_by:
        options.affected = {
            member.qualified(name)
            for member, folder in zip(members, folders, strict=True)
            for name in affected_names(folder, options.affected_by)
        }
    frame = Manifest(os.path.basename(plain.source_dir), plain.source_dir, plain.build_dir, "", ())
    private_dir = plain.path(layout.PRESETS_PRIVATE)
    os.makedirs(private_dir, exist_ok=True)
    return CombinedSuite(members, [_member(plain, each) for each in absent], frame, private_dir)


def _member(plain: Workspace, absent: Absent) -> AbsentMember:
    preset = absent.preset
    entry = Test(
        preset.name,
        axes=preset.axes,
        disabled=absent.reason,
        preset=preset.name,
        whole_preset=True,
        broken=not absent.is_skipped,
    )
    return AbsentMember(entry, flags_for(plain, preset))
