"""Keep offloaded code from passing a GPU test on the host.

`OMP_TARGET_OFFLOAD=MANDATORY` alone is not enough: before gcc 14, libgomp takes the host if it
finds no GPU at all. So each process starts with a check, on its own node and with its variables.
"""

from recipe_build.state.manifest import NO_OFFLOAD_CODE, Test

_SCRIPT = (
    '"$0" </dev/null && exec "$@"; '
    f"echo 'recipe: the offload runtime finds no GPU' >&2; exit {NO_OFFLOAD_CODE}"
)


def checking_prefix(test: Test) -> list[str]:
    return [word for check in test.offload_checks for word in ("/bin/sh", "-c", _SCRIPT, check)]
