"""Markdown as Jupyter reads it.

As in Jupyter, formulas are lifted out of the text first. So Markdown's rules leave them alone, and
they are typeset inside HTML too.
"""

import re
import secrets
from html import escape

from markdown_it import MarkdownIt

from grader.pages.formulas import Formulas

_IN_PARAGRAPH = r"(?:[^\n]|\n(?![ \t]*\n))"
_CODE_OR_FORMULA = re.compile(
    rf"""
      ^[ \t>]*+(?P<fence>`{{3,}}+(?![^\n]*`)|~{{3,}}+).*?(?:^[ \t>]*+(?P=fence)|\Z)
    | (?<!`)(?P<ticks>`++){_IN_PARAGRAPH}+?(?<!`)(?P=ticks)(?!`)
    | <!--.*?-->
    | \\\\?\$
    | \$\$(?P<block>.+?)\$\$
    | \\\\\[(?P<bracketed>{_IN_PARAGRAPH}+?)\\\\\]
    | (?P<environment>\\begin\{{(?P<name>[A-Za-z]+\*?)\}}.*?\\end\{{(?P=name)\}})
    | \$(?P<inline>(?:\\(?:text|[mh]box)\{{[^{{}}\n]*+\}}|\\.|(?![$`]){_IN_PARAGRAPH})++)\$
    | \\\\\((?P<parenthesised>{_IN_PARAGRAPH}+?)\\\\\)
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_BLOCKS, _INLINE = ("block", "bracketed", "environment"), ("inline", "parenthesised")
_LITERAL_HTML = r"<(?P<tag>code|pre)\b.*?</(?P=tag)>|</?[A-Za-z][^<>]*>"
_LINK_OR_ADDRESS = re.compile(
    rf"(?s)<a\b.*?</a>|{_LITERAL_HTML}|(?P<address>https?://[^\s<>\"]*[\w/=])"
)
_FORMULA_AND_STOP = re.compile(r"<math>(?:(?!</math>).)*+</math>[.,;:)]")


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # the sanitiser decides


_MARKDOWN = _Markdown("commonmark").enable(["table", "strikethrough"])


class Prose:
    """Renders one notebook's Markdown cells, in order."""

    def __init__(self) -> None:
        self._formulas = Formulas()
        self._mark = f"M{secrets.token_hex(4)}"

    def to_html(self, source: str) -> str:
        """The HTML of `source`, not yet sanitised."""
        lifted: list[re.Match[str]] = []
        placeholder = rf"{self._mark}(?P<number>\d+)M"

        def lift(found: re.Match[str]) -> str:
            if not any(found.group(*_BLOCKS, *_INLINE)):
                return found[0]
            lifted.append(found)
            return f"{self._mark}{len(lifted) - 1}M"

        def as_written(found: re.Match[str]) -> str:
            return escape(lifted[int(found["number"])][0])

        def put_back(found: re.Match[str]) -> str:
            if found["number"] is None:
                return re.sub(placeholder, as_written, found[0])
            return self._formula(lifted[int(found["number"])])

        html = _MARKDOWN.render(_CODE_OR_FORMULA.sub(lift, source))
        html = _LINK_OR_ADDRESS.sub(_linked, html)
        html = re.sub(f"(?s){_LITERAL_HTML}|{placeholder}", put_back, html)
        return _FORMULA_AND_STOP.sub(r"<nobr>\g<0></nobr>", html)

    def _formula(self, found: re.Match[str]) -> str:
        latex = next(filter(None, found.group(*_BLOCKS, *_INLINE)))
        line_start = found.string.rfind("\n", 0, found.start()) + 1
        if found.string[line_start : found.start()].lstrip().startswith(">"):
            latex = re.sub(r"\n[ \t>]+", "\n", latex)  # the marks of a block quote
        return self._formulas.to_html(latex, is_block=any(found.group(*_BLOCKS)))


def _linked(found: re.Match[str]) -> str:
    return f'<a href="{found[0]}">{found[0]}</a>' if found["address"] else found[0]
