"""Keeps the open files analysed, and answers the editor from what is known so far."""

import asyncio
import os
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types as lsp
from pygls.capabilities import get_capability
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from irgraph.report.sources import readable
from irgraph.support.errors import IrgraphError, describe_exception
from irgraph.tools.editor import offers, verdicts
from irgraph.tools.editor.buffer import Buffer, as_bytes
from irgraph.tools.editor.snapshot import Snapshot
from irgraph.tools.editor.worker import analyse_apart
from irgraph.tools.suggest.findings import Findings
from irgraph.tools.suggest.lexing import lex
from irgraph.tools.suggest.libclang import SUFFIXES
from irgraph.tools.suggest.suggestion import Suggestion

FlagsFor = Callable[[Path], Sequence[str]]
Suggest = Callable[[Path, bytes, Sequence[str], Findings], Sequence[Suggestion]]

_QUIET_S = 0.3  # after an edit, before the analysis starts
_POLL_S = 1.0  # between looks at the compilation database
_ACTION_KIND = lsp.CodeActionKind.RefactorRewrite


class Server(LanguageServer):
    def __init__(self, flags_for: FlagsFor, suggest: Suggest) -> None:
        # To apply partial changes, pygls would split lines at form feeds too.
        super().__init__("irgraph", version("irgraph"), lsp.TextDocumentSyncKind.Full)
        self.files: dict[str, Snapshot] = {}
        self._flags_for = flags_for
        # Some editors ask for actions whenever the cursor moves.
        self._suggest = lru_cache(4)(
            lambda it: suggest(it.buffer.path, it.buffer.text, it.flags, it.findings)
        )
        self._followers: dict[str, asyncio.Task[None]] = {}
        self._analysing = asyncio.Lock()
        self._suggesting = ThreadPoolExecutor(1)
        self._complaints: set[str] = set()

    def client_has(self, capability: str) -> bool:
        return bool(get_capability(self.client_capabilities, capability))

    def track(self, uri: str, snapshot: Snapshot) -> None:
        """Stops the analysis of the file's last version, whose result would be stale."""
        self.forget(uri)
        self.files[uri] = snapshot
        self._followers[uri] = asyncio.create_task(self._follow(uri))

    def forget(self, uri: str) -> None:
        if self.files.pop(uri, None):
            self._followers.pop(uri).cancel()

    async def suggestions(self, snapshot: Snapshot) -> Sequence[Suggestion]:
        """If the models fail, the proved pragmas are left."""
        try:
            return await asyncio.wrap_future(self._suggesting.submit(self._suggest, snapshot))
        except Exception as error:
            message = readable(f"irgraph: no advice from the models: {describe_exception(error)}")
            if message not in self._complaints:
                self._complaints.add(message)
                self.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Warning, message))
            return snapshot.findings.pragmas

    async def terminate(self) -> None:
        """pygls would wait for its reader, and the default action leaves compilers running."""
        for follower in self._followers.values():
            follower.cancel()
        await asyncio.gather(*self._followers.values(), return_exceptions=True)
        os._exit(128 + signal.SIGTERM)

    async def _follow(self, uri: str) -> None:
        """Analyses this version of the file, and again whenever its flags change."""
        await self._show(uri)
        await asyncio.sleep(_QUIET_S)
        buffer, last = self.files[uri].buffer, None
        while True:
            flags, complaint = setting = await asyncio.to_thread(self._setting, buffer.path)
            if setting != last:
                last, found = setting, Findings(error=complaint)
                if not complaint:
                    async with self._analysing:
                        found = await analyse_apart(buffer.path, buffer.text, flags)
                self.files[uri] = self.files[uri].after(flags, found)
                await self._show(uri)
                if self.client_has("workspace.inlay_hint.refresh_support"):
                    self.workspace_inlay_hint_refresh(None)
                if len(self.files[uri].history) == 1 and not found.error:
                    await self.suggestions(self.files[uri])  # loads the models, fills their cache
            await asyncio.sleep(_POLL_S)

    def _setting(self, path: Path) -> tuple[Sequence[str], str | None]:
        try:
            return self._flags_for(path), None
        except IrgraphError as error:
            return (), str(error)

    async def _show(self, uri: str) -> None:
        as_hints = not self.client_has("text_document.inlay_hint")
        found = await asyncio.to_thread(
            verdicts.diagnostics, self.files[uri], with_verdicts=as_hints
        )
        number = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, found, number))


def _initialized(server: Server, _: lsp.InitializedParams) -> None:
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, lambda: loop.create_task(server.terminate()))


def _opened(server: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    opened = params.text_document
    path = Path(to_fs_path(opened.uri) or "untitled").absolute()
    if path.suffix not in SUFFIXES:
        path = Path(f"{path}.c" if opened.language_id == "c" else f"{path}.cpp")
    encoding = lsp.PositionEncodingKind(server.workspace.position_encoding).value
    buffer = Buffer(path, as_bytes(opened.text), encoding)
    server.track(opened.uri, Snapshot(buffer))


def _changed(server: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    if snapshot := server.files.get(uri):
        server.track(uri, snapshot.edited(as_bytes(server.workspace.get_text_document(uri).source)))


def _saved(server: Server, params: lsp.DidSaveTextDocumentParams) -> None:
    """The file's own headers may have changed meanwhile, and those that name it may include it."""
    if saved := server.files.get(params.text_document.uri):
        name = os.fsencode(saved.buffer.path.name)
        for uri, snapshot in list(server.files.items()):
            if snapshot is saved or name in snapshot.buffer.text:
                server.track(uri, snapshot)


def _closed(server: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.forget(uri)
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))


async def _inlay_hints(server: Server, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    snapshot = server.files.get(params.text_document.uri)
    return await asyncio.to_thread(verdicts.inlay_hints, snapshot, params.range) if snapshot else []


async def _hover(server: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    snapshot = server.files.get(params.text_document.uri)
    return await asyncio.to_thread(verdicts.hover, snapshot, params.position) if snapshot else None


async def _code_actions(server: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    uri, only = params.text_document.uri, params.context.only
    snapshot = server.files.get(uri)
    if not snapshot or (only and not _ACTION_KIND.startswith(tuple(only))):
        return []
    suggestions = await server.suggestions(snapshot)
    if uri not in server.files or server.files[uri].buffer is not snapshot.buffer:
        return []

    def change(edits: list[lsp.TextEdit]) -> lsp.WorkspaceEdit:
        if not server.client_has("workspace.workspace_edit.document_changes"):
            return lsp.WorkspaceEdit({uri: edits})
        number = server.workspace.get_text_document(uri).version
        document = lsp.OptionalVersionedTextDocumentIdentifier(uri, number)
        return lsp.WorkspaceEdit(document_changes=[lsp.TextDocumentEdit(document, edits)])

    return [
        lsp.CodeAction(title, _ACTION_KIND, edit=change(edits))
        for title, edits in offers.actions(snapshot, suggestions, params.range)
    ]


async def _completions(server: Server, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    snapshot, line = server.files.get(params.text_document.uri), params.position.line
    if not snapshot or line >= len(snapshot.buffer.lines):
        return []
    rest = snapshot.edited(offers.without_line(snapshot.buffer, line))
    suggestions = await server.suggestions(rest)
    return offers.completions(snapshot.buffer, params.position, rest, suggestions)


def serve(flags_for: FlagsFor, suggest: Suggest) -> None:
    """Until the editor leaves. Both functions are called on other threads, `suggest` on one."""
    lex(b"")  # loads libclang, which two threads must not do at once
    server = Server(flags_for, suggest)
    server.feature(lsp.INITIALIZED)(_initialized)
    server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)(_saved)
    server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(lsp.TEXT_DOCUMENT_INLAY_HINT)(_inlay_hints)
    server.feature(lsp.TEXT_DOCUMENT_HOVER)(_hover)
    kinds = lsp.CodeActionOptions(code_action_kinds=[_ACTION_KIND])
    server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, kinds)(_code_actions)
    triggers = lsp.CompletionOptions(trigger_characters=["#"])
    server.feature(lsp.TEXT_DOCUMENT_COMPLETION, triggers)(_completions)
    # Whatever a library prints must stay out of the protocol.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    server.start_io(stdout=replies)
