"""Find the handout's cells in a notebook that a student handed in."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from grader.notebook.model import Cell

_MIN_SIMILARITY = 0.5
_MAX_COMPARISONS = 50_000
"""About how many pairs of cells are compared in one notebook."""
_COMPARED_CHARACTERS = 2_000
_TOKEN = re.compile(r"\w+|[=!<>]=|\S")
# nbstripout and some exporters number cells afresh, so such an id says nothing of a cell's origin.
_POSITIONAL_ID = re.compile(r"(cell-)?\d{1,4}")

Key = Callable[[Cell], str | None]


def match_cells(given: Sequence[Cell], handed_in: Sequence[Cell], key: Key) -> dict[int, int]:
    """For each index in `given`, the index in `handed_in` of the cell that it became, if any.

    Cells are matched by `key`, then by id, then by equal source, wherever they stand; of several
    copies the last counts. The rest are matched by similar source, in order. No cell is matched
    twice. An answer that shares little with its stub, and has no key or id, stays unmatched.
    """
    matches: dict[int, int] = {}
    for label in (key, lasting_id, _text):
        taken = set(matches.values())
        last = {label(cell): j for j, cell in enumerate(handed_in) if j not in taken}
        labels = [label(cell) for cell in given]
        counts = Counter(labels)
        for i, name in enumerate(labels):
            if name and counts[name] == 1 and i not in matches and name in last:
                matches[i] = last[name]
    taken = set(matches.values())
    reach = max(_MAX_COMPARISONS // (2 * max(len(given), 1)), 1)
    anchors = [(-1, -1), *in_order(matches), (len(given), len(handed_in))]
    for (i0, j0), (i1, j1) in pairwise(anchors):
        ours = [i for i in range(i0 + 1, i1) if i not in matches]
        theirs = [j for j in range(j0 + 1, j1) if j not in taken]
        pairs = _similar([given[i] for i in ours], [handed_in[j] for j in theirs], reach)
        matches.update((ours[a], theirs[b]) for a, b in pairs)
    return dict(sorted(matches.items()))


def rejoined(given: Sequence[Cell], handed_in: Sequence[Cell]) -> list[Cell]:
    """`handed_in`, with each of `given` that a `.py` export cut into paragraphs made whole again.

    The last paragraph takes the whole source and the others are emptied, so cells keep their
    numbers.
    """
    texts = sorted(map(_text, given))
    cells = list(handed_in)
    start = 0
    while start < len(cells):
        text, last = "", start
        for end in range(start, len(cells)):
            cell = cells[end]
            if cell.kind != "code" or cell.id or cell.metadata or not _text(cell):
                break
            text = f"{text} {_text(cell)}".lstrip()
            nearest = bisect_left(texts, text)
            if nearest == len(texts) or not texts[nearest].startswith(text):
                break
            last = end if texts[nearest] == text else last
        if last > start:
            whole = "\n\n".join(cell.source for cell in cells[start : last + 1])
            cells[start : last + 1] = [Cell("code", "")] * (last - start) + [Cell("code", whole)]
        start = last + 1
    return cells


def in_order(matches: dict[int, int]) -> list[tuple[int, int]]:
    """The most matches that keep their order, which leaves out the cells that were moved."""
    pairs = sorted(matches.items())
    return [pairs[k] for k in _longest_increasing([j for _, j in pairs])]


def lasting_id(cell: Cell) -> str | None:
    """The cell's id, unless it only numbers the cell."""
    return None if _POSITIONAL_ID.fullmatch(cell.id or "") else cell.id


def _text(cell: Cell) -> str:
    return " ".join(cell.source.split())


def _longest_increasing(values: Sequence[int]) -> list[int]:
    """The indices of a longest increasing subsequence."""
    ends: list[int] = []
    before: list[int | None] = []
    for index, value in enumerate(values):
        length = bisect_left(ends, value, key=values.__getitem__)
        before.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [index]
    chain = []
    link = ends[-1] if ends else None
    while link is not None:
        chain.append(link)
        link = before[link]
    return chain[::-1]


def _similar(ours: list[Cell], theirs: list[Cell], reach: int) -> Iterator[tuple[int, int]]:
    """The pairs of indices, in order, whose similarities have the greatest sum.

    A cell is compared with those within `reach` of where it would stand if both lists were spread
    over the same length.
    """
    if not ours or not theirs:
        return
    features = [_features(cell) for cell in theirs]
    # Each chain is its sum, its last pair and the chain before. best[b] ends before theirs[b].
    best: list[_Chain] = [(0.0, 0, 0, None)]
    for a, cell in enumerate(ours):
        own = _features(cell)
        middle = a * len(theirs) // len(ours)
        low, high = max(middle - reach, 0), min(middle + reach + 1, len(theirs))
        best += [best[-1]] * (high + 1 - len(best))
        diagonal = best[low]
        for b in range(low, high):
            options = [best[b + 1], best[b]]
            similarity = 2 * len(own & features[b]) / (len(own) + len(features[b]))
            if similarity >= _MIN_SIMILARITY and cell.kind == theirs[b].kind:
                options.append((diagonal[0] + similarity, a, b, diagonal))
            diagonal, best[b + 1] = best[b + 1], max(options, key=lambda chain: chain[0])
    _, a, b, earlier = best[-1]
    while earlier is not None:
        yield a, b
        _, a, b, earlier = earlier


_Chain = tuple[float, int, int, "_Chain | None"]


def _features(cell: Cell) -> set[tuple[str, str]]:
    """The pairs of neighbouring tokens. An empty cell has one too."""
    return set(pairwise(["", *_TOKEN.findall(cell.source[:_COMPARED_CHARACTERS]), ""]))
