"""A table of text, written for the terminal, Markdown or LaTeX. Whatever a cell holds stays text."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from string import Template

from roadplane.formats.escaping import printable

LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's \\, a bracket or a star would be read as its option
    "*": "{*}",
    "×": r"$\times$",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "°": r"$^\circ$",
}
HIGHER, LOWER = 1, -1
LATEX_PACKAGES = r"% Needs \usepackage{booktabs,graphicx}"
# The box shrinks a table that is wider than the text.
LATEX_FLOAT = Template(r"""\begin{table}
\centering\small
\caption{$caption}\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}{$columns}
\toprule
$header \\
$rows
\bottomrule
\end{tabular}}
\end{table}""")
ROWS_A_PAGE = 42


@dataclass(frozen=True)
class Table:
    """The first `names` columns hold names, and the others figures."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    better: Sequence[int] = ()
    """For each column of figures, HIGHER or LOWER; or 0, or nothing, where none is best."""
    names: int = 1
    """With two, the rows that share the first form a block, which has its own best."""
    unranked: Container[str] = ()
    """The last names of the rows that do not compete."""

    def text(self) -> str:
        cells = self.cells(printable)
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        n = self.names
        lines = [
            "  ".join([*map(str.ljust, row[:n], widths), *map(str.rjust, row[n:], widths[n:])]).rstrip()
            for row in cells
        ]
        lines.insert(1, "-" * (sum(widths) + 2 * len(widths) - 2))
        return "\n".join([printable(self.title), *lines, printable(self.note)]).rstrip()

    def markdown(self) -> str:
        lines = [f"| {' | '.join(row)} |" for row in self.cells(markdown_text)]
        lines.insert(1, "|" + "---|" * self.names + "---:|" * (len(self.header) - self.names))
        parts = (f"**{markdown_text(self.title)}**", "\n".join(lines), markdown_text(self.note))
        return "\n\n".join(parts).rstrip()

    def latex(self, labels: str) -> str:
        """A float, or one a page. It is copied on its own, so its caption names the labels."""
        header, *rows = self.cells(latex_text)
        for row, column in self.best():
            rows[row][column] = rf"\textbf{{{rows[row][column]}}}"
        pages: list[list[str]] = [[]]
        for block in self.blocks():
            for start in range(0, len(block), ROWS_A_PAGE):
                lines = [" & ".join(rows[index]) + r" \\" for index in block[start : start + ROWS_A_PAGE]]
                if pages[-1] and len(pages[-1]) + len(lines) > ROWS_A_PAGE:
                    pages.append([])
                pages[-1] += [r"\midrule", *lines]
        columns = "l" * self.names + "r" * (len(header) - self.names)
        return "\n\n".join(
            LATEX_FLOAT.substitute(
                caption=latex_text(f"{self.title}{', continued' * (number > 0)}. {labels} {self.note}"),
                columns=columns,
                header=" & ".join(header),
                rows="\n".join(page),
            )
            for number, page in enumerate(pages)
        )

    def blocks(self) -> list[list[int]]:
        """The rows' indices. Blocks of one row each are not worth parting."""
        everything = list(range(len(self.rows)))
        found = [list(block) for _, block in groupby(everything, lambda i: self.rows[i][: self.names - 1])]
        return found if len(found) < len(everything) else [everything]

    def best(self) -> Iterator[tuple[int, int]]:
        """The cells that are best of two or more in their block, as they are printed."""
        ranked = [i for i, row in enumerate(self.rows) if row[self.names - 1] not in self.unranked]
        for _, group in groupby(ranked, lambda index: self.rows[index][: self.names - 1]):
            block = list(group)
            for column, sign in enumerate(self.better, start=self.names):
                figures = {index: re.match(r"-?\d+(\.\d+)?", self.rows[index][column]) for index in block}
                values = {index: sign * float(figure[0]) for index, figure in figures.items() if figure}
                if sign and len(values) > 1:
                    yield from ((index, column) for index in values if values[index] == max(values.values()))

    def cells(self, escape: Callable[[str], str]) -> list[list[str]]:
        return [[escape(cell) for cell in row] for row in (self.header, *self.rows)]


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&$#])", r"\\\1", printable(text).strip())


def latex_text(text: str) -> str:
    return printable(text).strip().translate(str.maketrans(LATEX))
