"""The language server: keeps the editor's texts, and hands each request to its feature."""

import asyncio
import gc
import logging
import sys
from collections.abc import Callable
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from recipe_build.base import release
from recipe_build.editor.lsp.document import Document, Editor, path_of
from recipe_build.editor.lsp.features import (
    completion,
    definition,
    fixes,
    formatting,
    hints,
    hover,
    lenses,
    references,
    rename,
    semantic_tokens,
    signatures,
    symbols,
)
from recipe_build.editor.lsp.features.diagnostics import all_diagnostics
from recipe_build.editor.lsp.protocol import Protocol
from recipe_build.model.values import UNKNOWN_NAME

_PAUSE = 0.002  # Seconds in which keystrokes that have queued up can arrive.
_LIST_PRESETS = "recipe/presets"
_Feature = Callable[[Document, Any], object]
_FEATURES: dict[str, tuple[_Feature, object]] = {
    types.TEXT_DOCUMENT_COMPLETION: (completion.complete, completion.OPTIONS),
    types.TEXT_DOCUMENT_HOVER: (hover.hover, None),
    types.TEXT_DOCUMENT_DEFINITION: (definition.definition, None),
    types.TEXT_DOCUMENT_REFERENCES: (references.references, None),
    types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT: (references.highlights, None),
    types.TEXT_DOCUMENT_PREPARE_RENAME: (rename.prepare, None),
    types.TEXT_DOCUMENT_RENAME: (rename.rename, None),
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: (symbols.outline, None),
    types.TEXT_DOCUMENT_SIGNATURE_HELP: (signatures.signature_help, signatures.OPTIONS),
    types.TEXT_DOCUMENT_FORMATTING: (formatting.format_document, None),
    types.TEXT_DOCUMENT_CODE_ACTION: (fixes.quick_fixes, fixes.OPTIONS),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL: (semantic_tokens.encode, semantic_tokens.LEGEND),
    types.TEXT_DOCUMENT_INLAY_HINT: (hints.inlay_hints, None),
    types.TEXT_DOCUMENT_CODE_LENS: (lenses.code_lenses, None),
}


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        super().__init__(
            "recipe", release.VERSION, types.TextDocumentSyncKind.Full, protocol_cls=Protocol
        )
        self._editor = Editor()
        self._published: dict[str, list[types.Diagnostic]] = {}
        self._edited: dict[str, int | None] = {}  # Their versions. Each gets an answer.
        self._timer: asyncio.TimerHandle | None = None
        for method, (feature, options) in _FEATURES.items():
            self.feature(method, options)(self._answering(feature))
        handlers: dict[str, Callable[[Any], object]] = {
            types.INITIALIZE: self._initialize,
            types.INITIALIZED: self._watch_files,
            types.TEXT_DOCUMENT_DID_OPEN: self._take_text,
            types.TEXT_DOCUMENT_DID_CHANGE: self._take_text,
            types.TEXT_DOCUMENT_DID_CLOSE: self._close,
            types.TEXT_DOCUMENT_DID_SAVE: self._schedule,
            types.WORKSPACE_DID_CHANGE_WATCHED_FILES: self._schedule,
            types.WORKSPACE_DID_CHANGE_CONFIGURATION: self._configure,
            types.WORKSPACE_SYMBOL: self._search,
            _LIST_PRESETS: self._list_presets,
        }
        for method, handler in handlers.items():
            self.feature(method)(_as_function(handler))

    def report_server_error(self, error: Exception, source: Any) -> None:
        """pygls would also open a message box, which is too much for a refused rename."""
        logging.getLogger(__name__).error("%s", error)

    def _answering(self, feature: _Feature) -> Callable[[Any], object]:
        def answer(params: Any) -> object:
            path, projects = path_of(params.text_document.uri), self._editor.projects
            projects.distrust()
            analysis = projects.analysis_of(path)
            if path not in analysis.files:
                return None
            return feature(Document(self._editor, analysis, path), params)

        return answer

    def _search(self, params: types.WorkspaceSymbolParams) -> object:
        self._editor.projects.distrust()
        return symbols.search(self._editor, params.query)

    def _list_presets(self, params: object) -> list[str]:
        self._editor.projects.distrust()
        names = (name for analysis in self._editor.analyses() for name in analysis.presets())
        return [name for name in dict.fromkeys(names) if name != UNKNOWN_NAME]

    def _configure(self, params: types.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict) and "recipe" in params.settings:
            self._editor.projects.preset = _preset_in(params.settings["recipe"])
            self._schedule(None)

    def _initialize(self, params: types.InitializeParams) -> None:
        encoding = self.workspace.position_encoding
        self._editor.encoding = str(getattr(encoding, "value", encoding))
        self._editor.capabilities = params.capabilities
        self._editor.projects.preset = _preset_in(params.initialization_options)

    def _watch_files(self, params: types.InitializedParams) -> None:
        if self._editor.capability("workspace.did_change_watched_files.dynamic_registration"):
            method = types.WORKSPACE_DID_CHANGE_WATCHED_FILES
            come_and_go = types.WatchKind.Create | types.WatchKind.Delete  # They change globs.
            watchers = [
                {"globPattern": "**/*.recipe"},
                {"globPattern": "**/*", "kind": come_and_go},
            ]
            registration = types.Registration("files", method, {"watchers": watchers})
            self.client_register_capability(types.RegistrationParams([registration]))

    def _take_text(self, params: Any) -> None:
        uri = params.text_document.uri
        path = path_of(uri)
        self._editor.uris[path] = uri
        self._editor.projects.set_text(path, self.workspace.get_text_document(uri).source)
        self._edited[uri] = params.text_document.version
        self._schedule(None)

    def _close(self, params: types.DidCloseTextDocumentParams) -> None:
        path = path_of(params.text_document.uri)
        self._editor.uris.pop(path, None)
        self._editor.projects.set_text(path, None)
        self._edited.pop(params.text_document.uri, None)
        self._schedule(None)

    def _schedule(self, params: object) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_PAUSE, self._publish)

    def _publish(self) -> None:
        if self.protocol.was_shut_down:
            return
        self._editor.projects.distrust()
        before, now = self._published, all_diagnostics(self._editor)
        edited, self._edited, self._published = self._edited, {}, now
        # The edited files come last, so that whoever waits for them has seen all the others.
        for uri in sorted({*before, *now, *edited}, key=lambda uri: uri in edited):
            if uri in edited or before.get(uri) != now.get(uri):
                report = types.PublishDiagnosticsParams(uri, now.get(uri, []), edited.get(uri))
                self.text_document_publish_diagnostics(report)
        if len(self._editor.uris) > len(edited):  # The client knows only of the edited files.
            if self._editor.capability("workspace.inlay_hint.refresh_support"):
                self.workspace_inlay_hint_refresh(None)
            if self._editor.capability("workspace.code_lens.refresh_support"):
                self.workspace_code_lens_refresh(None)


def _preset_in(settings: object) -> str | None:
    name = settings.get("preset") if isinstance(settings, dict) else None
    return name if isinstance(name, str) and name else None


def _as_function(method: Callable[[Any], object]) -> Callable[[Any], object]:
    """pygls sets attributes on its handlers, which a bound method doesn't allow."""
    return lambda params: method(params)


def serve() -> int:
    """Serve on standard input and output. The exit status is the one that the protocol asks for."""
    logging.basicConfig(level=logging.WARNING, format="recipe lsp: %(message)s")
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    server = Server()
    # The trees are many and long-lived, and looking through them often would cost most of the time.
    gc.freeze()
    gc.set_threshold(100_000, 5, 10)
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:  # pygls closes it.
        server.start_io(stdout=output)
    return 0 if server.protocol.was_shut_down else 1
