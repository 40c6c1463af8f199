"""Code in colour."""

from typing import Any, ClassVar

from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer, RegexLexer
from pygments.lexers import LlvmLexer, PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Text

from workbench.views.displays.markup import Html, join, note, tag

MOST_LINES = 1500


class _AssemblyLexer(RegexLexer):
    """Hexagon's algebraic syntax as well as Arm's and x86's. Vector registers stand out from scalar ones."""

    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r"//.*|[#@] .*", Comment),
            (r"^[\w.$]+:", Name.Label),
            (r"\b(?:[vqd]\d+(?::\d+)?|[xyz]mm\d+)\b(?:\.\w+)*", Name.Variable),
            (r"\b[rwxp]\d+\b", Text),
            (r"\b[a-z]\w*(?=\()|:[a-z]\w*", Keyword),
            (r"^[ \t]*[a-z][\w.]*(?=\s|$)(?!\s*[-+|&^]?=)", Keyword),
            (r"[#$]*-?(?:0x[0-9a-f]+|\d+)\b", Number),
            (r"\w+|[\s\S]", Text),
        ]
    }


ASSEMBLY, LLVM, PYTHON = _AssemblyLexer(), LlvmLexer(), PythonLexer()
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="wb-")


def coloured(text: str, lexer: Lexer) -> Html:
    return Html(highlight(text, lexer, _FORMATTER).rstrip("\n"))


def block(text: str, lexer: Lexer, kind: str = "") -> Html:
    lines = text.splitlines()
    return join(tag("pre", coloured("\n".join(lines[:MOST_LINES]), lexer), kind=kind), left_out(len(lines)))


def left_out(lines: int) -> Html:
    return note(f"The last {lines - MOST_LINES:,} of {lines:,} lines are left out.") if lines > MOST_LINES else Html()
