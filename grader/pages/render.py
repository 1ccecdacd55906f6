"""The templates, and the filters that they share."""

import re

import jinja2
from markupsafe import Markup, escape

from grader.report.wording import moment, plural, points

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'"
"""The pages' content security policy: a second guard, behind the sanitiser."""


def environment(*packages: str) -> jinja2.Environment:
    """The Jinja environment of these templates, and of those in `packages` that extend them."""
    loaders = [jinja2.PackageLoader(package) for package in (*packages, "grader.pages")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {f.__name__: f for f in (points, tone, ticks, plural, moment)}
    templates.globals["POLICY"] = POLICY
    return templates


def tone(score: float | None, maximum: float) -> str:
    """The CSS class that colours a score."""
    if score is None or not maximum:
        return "open"
    return "full" if score >= maximum else "part" if score > 0 else "zero"


def ticks(text: str) -> Markup:
    """A message as HTML, with the code that it quotes in backticks as <code>."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))
