"""Say what is under the cursor: its row of the schema, its values, or what it expands to."""

import re
from collections.abc import Sequence

from lsprotocol import types

from recipe_build.base.diagnostics import Span
from recipe_build.editor.file.cursor import cursor_at
from recipe_build.editor.file.index import Owner, Symbol
from recipe_build.editor.file.tokens import tokens
from recipe_build.editor.lsp.document import Document, touches
from recipe_build.editor.lsp.features.signatures import comment_above, signature_of
from recipe_build.editor.lsp.members import attributes_for, fields_at, shown_value
from recipe_build.editor.project.analysis import MOST_OBSERVED
from recipe_build.editor.project.expansion import expansion, summary
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.model.origin import axes_text
from recipe_build.model.values import UNKNOWN_NAME
from recipe_build.syntax import tree

_MOST_LISTED = 100


def hover(document: Document, params: types.HoverParams) -> types.Hover | None:
    offset = document.lines.offset(params.position)
    found = _from_tree(document, offset) or _from_word(document, offset)
    if found is None:
        return None
    span, paragraphs = found
    text = "\n\n".join(filter(None, paragraphs))
    kind = types.MarkupKind.Markdown
    if kind not in (document.editor.capability("text_document.hover.content_format") or [kind]):
        kind, text = types.MarkupKind.PlainText, _without_markup(text)
    return types.Hover(types.MarkupContent(kind, text), document.range(span))


def _from_tree(document: Document, offset: int) -> tuple[Span, list[str]] | None:
    nodes = document.nodes_at(offset)
    for node in nodes:
        if type(node) is tree.Declare and node.name and touches(node.name.span, offset):
            return node.name.span, _declaration(document, node)
    if type(node := nodes[0]) is tree.For and offset <= node.span.start + len("for"):
        declared = expansion(document.analysis, node)
        keyword = node.span._replace(end=node.span.start + len("for"))
        return (keyword, _listing(declared)) if declared else None
    found, symbols = document.name_at(offset)
    if found and symbols:
        paragraphs = _symbol(document, symbols[0])
        if len(nodes) > 1 and type(call := nodes[1]) is tree.Call:
            paragraphs += _listing(expansion(document.analysis, call))
        return found.span, paragraphs
    if found and found.role == "target" and found.name in document.analysis.evaluation.targets:
        return found.span, _listing([document.analysis.evaluation.targets[found.name]])
    return None


def _declaration(document: Document, node: tree.Declare) -> list[str]:
    assert node.name
    kind, declared = node.kind.text, expansion(document.analysis, node)
    paragraphs = [_code(f"{kind} {node.name.span.text}"), _plain(comment_above(node))]
    own = [each for each in declared if each.node is node]
    if kind == "option" and own and (option := document.analysis.project.options.get(own[0].name)):
        help = _plain(option.help or "")
        return [*paragraphs, help, _code(f"{option.type}: {shown_value(option.value)}")]
    if declared:
        return paragraphs + _listing(declared, own)
    listed = kind in schema.KINDS and kind not in ("project", "defaults", "source", "metric")
    return [*paragraphs, "Nothing is declared here with the present options." if listed else ""]


def _listing(declared: Sequence[Declaration], shown: Sequence[Declaration] = ()) -> list[str]:
    if not declared:
        return []
    shown = shown or declared
    names = [d.name.replace(UNKNOWN_NAME, "(depends on the machine)") for d in shown[:_MOST_LISTED]]
    width = max(map(len, names))
    lines = [
        f"{n:<{width}}  {axes_text(d.axes)}".rstrip() for n, d in zip(names, shown, strict=False)
    ]
    lines += [f"… and {len(shown) - len(names):,} more"] * (len(shown) > len(names))
    return [f"**{summary(declared)}**", _code("\n".join(lines), "text")]


def _symbol(document: Document, symbol: Symbol) -> list[str]:
    node = symbol.node
    if isinstance(node, tree.Declare):
        return _declaration(document, node)
    if isinstance(node, tree.Template):
        header = node.span._replace(end=node.body.span.start).text.strip()
        return [_code(header), _plain(comment_above(node))]
    values = document.analysis.values(symbol)
    texts = list(dict.fromkeys(map(shown_value, values))) + ["…"] * (len(values) == MOST_OBSERVED)
    if symbol.role == "let" and len(texts) == 1:
        return [_code(f"let {symbol.name} = {texts[0]}"), _plain(comment_above(node))]
    return [_code(f"{symbol.role} {symbol.name}", "text"), _code("\n".join(texts)) if texts else ""]


def _from_word(document: Document, offset: int) -> tuple[Span, list[str]] | None:
    """This needs no tree, so it also serves in the statement that has a syntax error."""
    text = document.file.text
    cursor = cursor_at(text, offset)
    if cursor is None or cursor.in_string:
        return None
    following = tokens(text, cursor.start)
    word, after = next(following, None), next(following, None)
    if word is None or word.kind != "word" or word.start > offset:
        return None
    span, name = document.file.block.span._replace(start=word.start, end=word.end), word.text
    is_statement, sign = cursor.starts_statement(text), after.text if after else ""
    scope = document.file.index.scope_at(offset)
    if text[word.start - 1 : word.start] == ".":
        help = fields_at(document, word.start - 1).get(name)
        return (span, [_code(f".{name}"), help]) if help else None
    if sign == "(" and (signature := signature_of(name, document, offset, is_statement)):
        return span, [_code(signature.label), signature.help]
    if is_statement:
        owner = cursor.owner(document.file.index.top.owner)
        paragraphs = _kind(name) if sign not in ("=", "+=") else []
        paragraphs = paragraphs or _attribute(name, owner)
    elif sign == "=":
        paragraphs = []
    elif symbols := document.analysis.names.lookup(name, scope, offset):
        paragraphs = _symbol(document, symbols[0])
    else:
        paragraphs = [_code(name), schema.PREDEFINED[name]] if name in schema.PREDEFINED else []
    return (span, paragraphs) if paragraphs else None


def _kind(name: str) -> list[str]:
    row = schema.KINDS.get(name)
    if row is None:
        return []
    keys = ", ".join(f"`{key}`" for key in row.attributes)
    return [_code(f"{name}{' NAME' * row.named} {{ … }}"), row.help, keys and f"Attributes: {keys}"]


def _attribute(name: str, owner: Owner | None) -> list[str]:
    row = attributes_for(owner).get(name)
    if row is None:
        return []
    default = f"Default: {row.default}" if row.default else "Required" * row.required
    return [f"`{name}`: {row.type.name}", row.help, default]


def _code(text: str, language: str = "recipe") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _without_markup(text: str) -> str:
    markup = r"(?ms)^(?P<fence>`{3,})\w*\n(?P<code>.*?)\n(?P=fence)$|\\(?P<escaped>.)|\*\*"
    return re.sub(markup, lambda found: found["code"] or found["escaped"] or "", text)


def _plain(text: str) -> str:
    """A stranger's comment must not become a link or an image."""
    return re.sub(r"[\\`*\[\]<>#~&]", r"\\\g<0>", text)
