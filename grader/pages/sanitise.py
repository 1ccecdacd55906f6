"""The sanitiser for all HTML that comes from a student's notebook."""

import re

import nh3
from markupsafe import Markup
from pygments.token import STANDARD_TYPES

# The grader's own frames and marks use only elements that are not listed here, such as
# <section>, so a notebook can neither close one nor pass for one.
_HTML = """a b blockquote br caption code dd del div dl dt em h1 h2 h3 h4 h5 h6 hr i img ins kbd li
    nobr ol p pre s small span strong sub sup table tbody td tfoot th thead tr tt u ul"""
_MATHML = """math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot
    mrow mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
_MATHML_ATTRIBUTES = """accent accentunder depth display displaystyle form height largeop
    linethickness lspace mathvariant maxsize minsize movablelimits notation rspace scriptlevel
    stretchy style symmetric width"""
_MATHML_STYLES = """border-bottom border-left border-right border-top color justify-items
    padding-left padding-right text-align width"""
_COLOURS = "black red green yellow blue magenta cyan white"
_SPAN_CLASSES = {
    *STANDARD_TYPES.values(),
    *(f"ansi-{colour}{shade}-fg" for colour in _COLOURS.split() for shade in ("", "-intense")),
    "ansi-bold",
}
_URLS = {"src": r"data:image/(png|jpeg|gif|webp|svg\+xml)[;,]", "href": r"https?://"}


def _allow_url(tag: str, attribute: str, value: str) -> str | None:
    return value if re.match(_URLS.get(attribute, ""), value) else None


_CLEANER = nh3.Cleaner(
    tags={*_HTML.split(), *_MATHML.split()},
    attributes={
        "*": set(),
        "a": {"href"},
        "img": {"src", "alt", "width"},
        "ol": {"start"},
        **dict.fromkeys(("td", "th"), frozenset({"colspan", "rowspan"})),
        **dict.fromkeys(_MATHML.split(), frozenset(_MATHML_ATTRIBUTES.split())),
    },
    allowed_classes={"span": _SPAN_CLASSES},
    filter_style_properties=set(_MATHML_STYLES.split()),
    url_schemes={"http", "https", "data"},
    attribute_filter=_allow_url,
    link_rel="noopener noreferrer nofollow",
)


def sanitise(html: str) -> Markup:
    """Keep text, tables, formulas and embedded images. Drop all that runs, loads or takes input."""
    return Markup(_CLEANER.clean(html))
