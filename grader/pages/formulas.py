"""TeX as Jupyter's MathJax takes it, converted to MathML."""

import re
from collections.abc import Callable
from html import escape

from math_core import LatexError, LatexToMathML

_LONGEST_FORMULA = 4000  # the converter recurses, and overflows its stack on far longer ones
_GROUP = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+)\}"
_NESTED = re.compile(r"(?<!\\)\$(.+?)\$")  # a formula inside text
_RELATION_COLUMN = re.compile(r"&\s*([=<>]|\\(?:approx|equiv|[lgn]eq?|sim))\s*&")
_REPEAT = re.compile(r"\*\{(\d\d?)\}(?:\{([lcr|]+)\}|([lcr]))")  # columns of an array

# MathJax's commands that the converter lacks, by the nearest that it has.
_COMMANDS = {
    r"\ldots": "dotsc dotso",
    r"\cdots": "dotsb dotsi dotsm",
    r"\cdot": "centerdot",
    r"\setminus": "smallsetminus",
    r"\sim": "thicksim",
    r"\approx": "thickapprox",
    r"\propto": "varpropto",
    r"\mid": "shortmid",
    r"\nmid": "nshortmid",
    r"\parallel": "shortparallel",
    r"\nparallel": "nshortparallel",
    r"\smile": "smallsmile",
    r"\frown": "smallfrown",
    r"\int": "intop smallint",
    r"\liminf": "varliminf",
    r"\limsup": "varlimsup",
    r"\text": "hbox mbox textnormal textup",
    r"\mathit": "mathnormal mit",
    r"\mathrm": "mathup",
    r"\boldsymbol": "mathbfit pmb",
    r"\text{TeX}": "TeX",
    r"\text{LaTeX}": "LaTeX",
    r"\\": "cr",
    "": "hfil hfill llap rlap smash strut vcenter",
}
_SYNONYMS = {name: ours for ours, names in _COMMANDS.items() for name in names.split()}
_REWRITES: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\\(?:text|[mh]box)\s*" + _GROUP: lambda text: _NESTED.sub(r"}\1\\text{", text[0]),
    r"(?<=\\begin\{array\})" + _GROUP: lambda columns: _REPEAT.sub(_repeated, columns[0]),
    r"(\\(?:left|right|middle|[Bb]igg?[lr]?))\s*<": r"\1\\langle ",
    r"(\\(?:left|right|middle|[Bb]igg?[lr]?))\s*>": r"\1\\rangle ",
    r"\\\n": lambda _: "\\ \n",
    r"\\(?:re)?newcommand\*?\s*\{?(\\[A-Za-z]+)\}?": r"\\providecommand{\1}{}\\renewcommand{\1}",
    r"\\DeclareMathOperator\*?\{(\\[A-Za-z]+)\}\{(.*?)\}": r"\\def\1{\\operatorname{\2}}",
    r"(?s)\\begin\{eqnarray.*": lambda rows: _RELATION_COLUMN.sub(r"&\1 ", rows[0]),
    r"\\(begin|end)\{split\}": r"\\\1{aligned}",
    r"\\(begin|end)\{(?:eqnarray\*?|flalign\*?|align)\}": r"\\\1{align*}",
    r"\\(begin|end)\{(equation|gather|multline|alignat)\}": r"\\\1{\2*}",
    r"\\(begin|end)\{smallmatrix\}": r"\\\1{matrix}",
    r"\\tag\*?\{([^{}]*)\}": r"\\qquad\\text{(\1)}",
    r"\\(?:require|label)\{[^{}]*\}": "",
    r"\\(?:eq)?ref\{([^{}\\]*)\}": r"\\text{(\1)}",
    rf"\\substack\s*{_GROUP}": r"{\\begin{subarray}{c}\1\\end{subarray}}",
    rf"\\(p?matrix|cases)\s*{_GROUP}": r"\\begin{\1}\2\\end{\1}",
    rf"\\eqalign\s*{_GROUP}": r"\\begin{aligned}\1\\end{aligned}",
    rf"\\displaylines\s*{_GROUP}": r"\\begin{gathered}\1\\end{gathered}",
    rf"\\cancelto\s*{_GROUP}\s*{_GROUP}": r"\\cancel{\2}^{\1}",
}


class Formulas:
    """Converts one notebook's formulas in order, since later ones use earlier macros."""

    def __init__(self) -> None:
        self._converter = LatexToMathML(
            macros=_SYNONYMS, global_group=True, allow_unreliable_rendering=True, fancy_error=False
        )

    def to_html(self, source: str, *, is_block: bool) -> str:
        """MathML, or the source as code if it cannot be converted."""
        if len(source) <= _LONGEST_FORMULA:
            latex = source
            for theirs, ours in _REWRITES.items():
                latex = re.sub(theirs, ours, latex)
            try:
                return self._converter.convert_with_global_state(latex, displaystyle=is_block)
            except LatexError:
                pass
        return f"<code>{escape(source)}</code>"


def _repeated(columns: re.Match[str]) -> str:
    return (columns[2] or columns[3]) * int(columns[1])
