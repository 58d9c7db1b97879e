"""Call devices what the names of a project's targets call them."""

from recipe_build.adopt.axes import DEVICE_SPELLINGS
from recipe_build.adopt.families import family_of, first_word, grouped, last_word, matrices
from recipe_build.adopt.importer.draft import Draft, RecipeDraft
from recipe_build.adopt.quoting import quoted


def name_devices(recipe: RecipeDraft) -> None:
    """Where names such as `cpu2ocl` say which devices a target uses, call the devices that."""
    drafts = {name: d for name, d in recipe.targets.items() if d.kind in ("executable", "library")}
    families = list(matrices(drafts))
    rest = [name for name in drafts if not any(name in family.cells for family in families)]
    families += [
        family_of(g) for key in (first_word, last_word) for g in grouped(rest, key) if g[2:]
    ]
    for family in families:
        for axis in range(family.axis_count):
            kinds = {value: DEVICE_SPELLINGS.get(value, "") for value in family.values(axis)}
            members = {drafts[name]: cell[axis] for name, cell in family.cells.items()}
            if len(set(kinds.values())) == len(kinds) and all(
                kinds[value] == "cpu" or {value, kinds[value]} & set(draft.items("uses"))
                for draft, value in members.items()
            ):
                for value, kind in kinds.items():
                    _rename_device(recipe, kind, value)
                for draft, value in members.items():
                    if value in recipe.externals and value not in draft.items("uses"):
                        draft.set("uses", [*draft.items("uses"), value])
    order = ["cpu", "openmp", "cuda", "hip", "opencl", "sycl", ""]
    recipe.externals = dict(
        sorted(recipe.externals.items(), key=lambda e: order.index(DEVICE_SPELLINGS.get(e[0], "")))
    )


def _rename_device(recipe: RecipeDraft, kind: str, name: str) -> None:
    if name in recipe.externals or name in recipe.targets:
        return
    device = recipe.externals[name] = recipe.externals.pop(kind, Draft("device", name))
    device.name = name
    device.set("kind", quoted(kind) if kind != name else None)
    for draft in recipe.targets.values():
        for key in ("uses", "public.uses"):
            draft.set(key, [name if used == kind else used for used in draft.items(key)])
