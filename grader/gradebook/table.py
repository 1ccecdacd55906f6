"""Reads and writes CSV and TSV as people and spreadsheets save them."""

import codecs
import csv
import io
import locale
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from grader.errors import UsageError

HeaderTest = Callable[[Sequence["Row"]], bool]
"""Whether the first of these rows is the header of the others."""

_MAX_TITLE_ROWS = 20
_MAX_CELL = 2**31 - 1  # a Moodle worksheet holds each student's whole online text
_FENCE = re.compile(r"\s*```\w*\s*")  # it comes along when a table is copied from Markdown


class Row(Struct):
    line: int
    cells: list[str]
    """The cells, without surrounding spaces."""
    text: str
    """The row as it is in the file, with its quotes and line end."""

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(Struct, kw_only=True):
    path: Path
    header: list[str]
    rows: list[Row]
    """The rows below the header that are not empty."""
    all_rows: list[Row]
    delimiter: str
    encoding: str
    byte_order_mark: bytes

    def find(self, *titles: str) -> int | None:
        """The column with the first of `titles` that is there, whatever its case and spacing."""
        for title in titles:
            columns = [i for i, cell in enumerate(self.header) if plain(cell) == plain(title)]
            if len(columns) > 1:
                raise UsageError(f"{self.path} has several columns {title!r}. Keep only one.")
            if columns:
                return columns[0]
        return None

    def number(self, text: str, where: str) -> float:
        """Read `1.5`, `1,5`, `1,000.5` or `1.000,5`. `where` places the cell for an error."""
        digits = re.sub(r"[\s'’]", "", text).replace("−", "-")
        unclear = re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,])\d{3}", digits)
        if unclear and (unclear[1], self.delimiter) != (".", ","):
            raise UsageError(
                f"{self.path}, {where}: {text!r} could hold thousands or decimals. "
                "Write it without a thousands separator, and with two or four decimals."
            )
        if re.fullmatch(r"[-+]?\d{1,3}((,\d{3})+\.|(\.\d{3})+,)\d+", digits):
            digits = re.sub(r"[.,](?=.*[.,])", "", digits)
        if not is_number(digits):
            raise UsageError(f"{self.path}, {where}: {text!r} is not a number.")
        return float(digits.replace(",", "."))

    def decimal_mark(self, columns: Iterable[int]) -> str:
        """The decimal mark that `columns` use, or else the one that goes with the delimiter."""
        for column in columns:
            for row in self.rows:
                if match := re.fullmatch(r"\d+([.,])\d+", row[column]):
                    return match[1]
        return "," if self.delimiter == ";" else "."

    def put(self, row: Row, column: int, value: str) -> None:
        """Change one cell, and no other byte of the file."""
        body = row.text.rstrip("\r\n")
        fields = _fields(body, self.delimiter)
        fields += [""] * (column + 1 - len(fields))
        quoted = fields[column].startswith('"') or re.search(f'["\r\n{self.delimiter}]', value)
        fields[column] = '"' + value.replace('"', '""') + '"' if quoted else value
        row.text = self.delimiter.join(fields) + row.text[len(body) :]
        row.cells += [""] * (column + 1 - len(row.cells))
        row.cells[column] = value

    def to_bytes(self) -> bytes:
        """The file in its own encoding, or in UTF-8 if that lacks a character that was put in."""
        text = "".join(row.text for row in self.all_rows)
        try:
            return self.byte_order_mark + text.encode(self.encoding)
        except UnicodeEncodeError:
            return text.encode("utf-8-sig")


def read_table(path: Path, *titles: str, data: bytes | None = None) -> Table:
    """The table whose header has one of `titles`, below any title rows.

    `data` stands in for the file's contents, and comes from `write_table`.
    """
    table = find_table(path, lambda rows: has_any(rows[0], *titles), data)
    if table is None:
        raise UsageError(f"{path} has no column {' or '.join(map(repr, titles))} in its header.")
    return table


def find_table(path: Path, is_header: HeaderTest, data: bytes | None = None) -> Table | None:
    """The table in a file, split at the delimiter that gives its header the most columns."""
    text, encoding, byte_order_mark = (
        _read_text(path) if data is None else (data.decode("utf-8-sig"), "utf-8", codecs.BOM_UTF8)
    )
    tables = []
    for delimiter in ",;\t":
        all_rows = _parse(text, delimiter)
        rows = [row for row in all_rows if any(row.cells) and not _FENCE.fullmatch(row.text)]
        tops = range(min(len(rows), _MAX_TITLE_ROWS))
        if (top := next((top for top in tops if is_header(rows[top:])), None)) is not None:
            tables.append(
                Table(
                    path=path,
                    header=rows[top].cells,
                    rows=rows[top + 1 :],
                    all_rows=all_rows,
                    delimiter=delimiter,
                    encoding=encoding,
                    byte_order_mark=byte_order_mark,
                )
            )
    table = max(tables, key=lambda table: len(table.header), default=None)
    if table:
        _refuse_broken_rows(table)
    return table


def write_table(rows: Iterable[Sequence[str | float | None]]) -> bytes:
    """A new CSV file, in which every string stays text. The BOM tells Excel that it is UTF-8."""
    stream = io.StringIO()
    csv.writer(stream).writerows(
        [as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return stream.getvalue().encode("utf-8-sig", errors="replace")


def as_text(text: str) -> str:
    """Keep a spreadsheet from running `text` as a formula, also if it splits at `;` or tabs."""
    return re.sub(r'(^|[;\t\r\n])(?=[ "]*[=+@＝＋＠－-])', r"\1'", text)


def plain(text: str) -> str:
    """What is left to compare when case, spacing, hyphens and underscores do not matter."""
    return re.sub(r"[\s_\u200b\ufeff-]+", "", unicodedata.normalize("NFKC", text)).casefold()


def has_any(row: Row, *titles: str) -> bool:
    return not set(map(plain, titles)).isdisjoint(map(plain, row.cells))


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)", text))


def _read_text(path: Path) -> tuple[str, str, bytes]:
    """A file's text, its encoding and its byte order mark."""
    from bs4.dammit import UnicodeDammit  # slow to import, and many commands read no table

    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    if not data.strip():
        raise UsageError(f"{path} is empty.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UsageError(f'{path} is a workbook. Save it as "CSV UTF-8".')
    # Excel's plain "CSV" is in the code page of the system, which is mostly Windows-1252.
    read = UnicodeDammit(data, user_encodings=["utf-8", locale.getencoding(), "windows-1252"])
    return (
        read.unicode_markup or "",
        read.original_encoding or "utf-8",
        data.removesuffix(read.detector.markup),
    )


def _parse(text: str, delimiter: str) -> list[Row]:
    csv.field_size_limit(_MAX_CELL)
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, start = [], 0
    for cells in reader:
        stripped = [cell.strip() for cell in cells]
        rows.append(Row(start + 1, stripped, "".join(lines[start : reader.line_num])))
        start = reader.line_num
    return rows


def _fields(line: str, delimiter: str) -> list[str]:
    """The cells as they are written, quotes and all."""
    return re.findall(f'{delimiter}((?: *"(?:[^"]|"")*+")?[^{delimiter}]*)', delimiter + line)


def _refuse_broken_rows(table: Table) -> None:
    """Refuse a row that would put a value in the wrong column, or swallow the rows below it."""
    for row in table.rows:
        where = f"{table.path}, line {row.line}"
        fields = _fields(row.text.rstrip("\r\n"), table.delimiter)
        if any(f.lstrip().startswith('"') and f.count('"') % 2 for f in fields):
            raise UsageError(f"{where}: a quotation mark is never closed.")
        if any(row.cells[len(table.header) :]):
            raise UsageError(
                f"{where}: there are more cells than the header has. "
                f"Put quotation marks round a cell that holds {table.delimiter!r}."
            )
