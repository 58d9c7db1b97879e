"""Give a GitHub job the variables that it would have on GitLab.

GitHub expands `${{ }}` everywhere and `$NAME` nowhere, so a value that refers to another is either
made an expression, or exported by the script.
"""

import re

from recipe_build.base.diagnostics import RecipeError
from recipe_build.emit.pipelines.model import Job, Pipeline
from recipe_build.emit.pipelines.shell import shell_word
from recipe_build.emit.pipelines.variables import expand, in_order, references

_REPOSITORY_URL = "${{ github.server_url }}/${{ github.repository }}"
_PULLED = "github.event_name == 'pull_request'"
_BY_HAND = "github.event_name == 'workflow_dispatch'"
_SOURCE = f"{_PULLED} && 'merge_request_event' || {_BY_HAND} && 'web' || github.event_name"
SHARD = "${{ matrix.shard }}"
EXPRESSIONS = {
    "CI_COMMIT_SHA": "${{ github.sha }}",
    "CI_COMMIT_REF_NAME": "${{ github.head_ref || github.ref_name }}",
    "CI_COMMIT_BRANCH": "${{ startsWith(github.ref, 'refs/heads/') && github.ref_name || '' }}",
    "CI_COMMIT_TAG": "${{ github.ref_type == 'tag' && github.ref_name || '' }}",
    "CI_COMMIT_MESSAGE": "${{ github.event.head_commit.message }}",
    "CI_DEFAULT_BRANCH": "${{ github.event.repository.default_branch }}",
    "CI_PROJECT_NAME": "${{ github.event.repository.name }}",
    "CI_PROJECT_NAMESPACE": "${{ github.repository_owner }}",
    "CI_PROJECT_PATH": "${{ github.repository }}",
    "CI_PROJECT_URL": _REPOSITORY_URL,
    "CI_SERVER_URL": "${{ github.server_url }}",
    "CI_PIPELINE_ID": "${{ github.run_id }}",
    "CI_PIPELINE_IID": "${{ github.run_number }}",
    "CI_PIPELINE_URL": _REPOSITORY_URL + "/actions/runs/${{ github.run_id }}",
    "CI_PIPELINE_SOURCE": f"${{{{ {_SOURCE} }}}}",
    "CI_MERGE_REQUEST_IID": "${{ github.event.pull_request.number }}",
    "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "${{ github.head_ref }}",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "${{ github.base_ref }}",
    "CI_JOB_TOKEN": "${{ github.token }}",
}
_SLUG = "tr A-Z a-z | tr -c 'a-z0-9\\n' - | cut -c 1-63 | sed 's/^-*//; s/-*$//'"
_SHELL_WORDS = {
    # In a container, the expression for the workspace would give the host's path.
    "CI_PROJECT_DIR": '"$GITHUB_WORKSPACE"',
    "CI_COMMIT_SHORT_SHA": '"${GITHUB_SHA:0:8}"',
    "CI_COMMIT_REF_SLUG": f'"$(echo "${{GITHUB_HEAD_REF:-$GITHUB_REF_NAME}}" | {_SLUG})"',
}
_MENTION = re.compile(r"\$\{?(CI_[A-Z0-9_]+)")


def literal(text: str) -> str:
    """Text in which GitHub finds no expression of the user's."""
    return text.replace("${{", "${{ '${{' }}")


def shown_name(job: Job) -> str:
    """As GitLab names it, and each of its shards."""
    return literal(job.name) + (f" {SHARD}/{job.shards}" if job.shards > 1 else "")


class Variables:
    """`env` and `exports` together define all that one job mentions, except for `unmapped`."""

    def __init__(self, pipeline: Pipeline, job: Job) -> None:
        own = in_order(pipeline.variables_of(job))[0]
        self._known = EXPRESSIONS | {
            "CI_JOB_NAME": shown_name(job),
            "CI_JOB_STAGE": literal(job.stage or "test"),
            "CI_NODE_INDEX": SHARD if job.shards > 1 else "",
            "CI_NODE_TOTAL": str(job.shards),
        }
        self.env: dict[str, str] = {}
        exported = {}
        for name, text in own.items():
            value = self.expression(text)
            self._known.pop(name, None)
            if value is None:
                exported[name] = shell_word(text)
            else:
                self.env[name] = self._known[name] = value
        in_shell = "\n".join([*job.parallel_script(), *job.artifacts, *exported.values()])
        mentioned = [name for name in dict.fromkeys(_MENTION.findall(in_shell)) if name not in own]
        self.env |= {name: self._known[name] for name in mentioned if name in self._known}
        predefined = {name: _SHELL_WORDS[name] for name in mentioned if name in _SHELL_WORDS}
        exported = predefined | exported
        self.exports = [f"export {name}={word}" for name, word in exported.items()]
        self.unmapped = [
            name
            for name in mentioned
            if name not in self.env | exported and not re.search(rf"\b{name}=", in_shell)
        ]

    def expression(self, text: str) -> str | None:
        """The text as a workflow's value, or None if only a shell could expand it."""
        if all(name in self._known for name in references(text)):
            # Two pieces that are harmless alone could meet to form `${{`.
            plain = expand(text, self._known.__getitem__, literal)
            apart = expand(text, lambda name: f" {self._known[name]} ", literal)
            return plain if plain.count("${{") == apart.count("${{") else None
        return None

    def required(self, text: str, job: Job, key: str) -> str:
        """The same, for an attribute that no shell reads."""
        value = self.expression(text)
        if value is None:
            name = next((n for n in references(text) if n not in self._known), "")
            message = f"GitHub can't expand `${name}` in `{key}`"
            error = RecipeError(message, help="give it a plain value in `env`")
            raise job.origin.locate(error, key, text)
        return value
