"""Markdown as Jupyter reads it, with its mathematics as MathML."""

import re
from collections.abc import Mapping
from html import escape

from math_core import LatexError, LatexToMathML
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

_LONGEST_FORMULA = 4000  # the converter recurses, and overflows its stack on far longer ones
_FORMULA_AND_STOP = re.compile(r"<math>(?:(?!</math>).)*+</math>[.,;:)]")
# What Jupyter's MathJax takes, in words that the converter knows.
_SYNONYMS = {
    r"\\(?:re)?newcommand\*?\s*\{?(\\[A-Za-z]+)\}?": r"\\providecommand{\1}{}\\renewcommand{\1}",
    r"\\DeclareMathOperator\*?\{(\\[A-Za-z]+)\}\{(.*?)\}": r"\\def\1{\\operatorname{\2}}",
    r"\\(begin|end)\{split\}": r"\\\1{aligned}",
    r"\\(begin|end)\{(?:eqnarray\*?|align)\}": r"\\\1{align*}",
    r"\\(begin|end)\{(equation|gather)\}": r"\\\1{\2*}",
    r"\\tag\{([^{}]*)\}": r"\\qquad\\text{(\1)}",
}


class Prose(IPythonRenderer):
    """For the cells of one notebook in order, since later formulas use earlier macros."""

    def __init__(self) -> None:
        super().__init__(escape=False, exclude_anchor_links=True)
        self._markdown = MarkdownWithMath(self)
        self._images: Mapping[str, str] = {}
        self._latex = LatexToMathML(
            global_group=True, allow_unreliable_rendering=True, fancy_error=False
        )

    def to_html(self, source: str, images: Mapping[str, str]) -> str:
        """Not yet sanitised. `images` has the data URL of each `attachment:NAME`."""
        self._images = images
        return _FORMULA_AND_STOP.sub(r"<nobr>\g<0></nobr>", self._markdown.render(source))

    def image(self, text: str, url: str, title: str | None = None) -> str:
        url = self._images.get(url, url)
        if url.startswith("data:"):
            return f'<img src="{escape(url)}" alt="{escape(text)}">'
        return f"<em>[Image outside the notebook: {escape(url)}]</em>"

    def inline_math(self, body: str) -> str:
        return self._formula(body, is_block=False)

    def block_math(self, body: str) -> str:
        return self._formula(body, is_block=True)

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(rf"\begin{{{name}}}{body}\end{{{name}}}")

    def _formula(self, source: str, *, is_block: bool) -> str:
        if len(source) <= _LONGEST_FORMULA:
            latex = source
            for theirs, ours in _SYNONYMS.items():
                latex = re.sub(theirs, ours, latex)
            try:
                return self._latex.convert_with_global_state(latex, displaystyle=is_block)
            except LatexError:
                pass
        return f"<code>{escape(source)}</code>"
