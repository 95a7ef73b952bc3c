"""The README's chart: a bar for each model and number of threads, which grows from the line at 1."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from results import Result, by_threads, threads_text

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 640, 150, 44, 54, 26
BAR, GAP = 11, 8
# Middle tones on no background, which can be read on both white and black.
INK = "#778089"
COLOURS = ("#2f81f7", "#d9730d", "#2da44e", "#a371f7")


def text(x: float, y: float, content: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}">{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} fill="{colour}" fill-opacity="{opacity}"/>'


class Chart:
    """The scale is logarithmic, so that half as fast is as long a bar as twice as fast."""

    def __init__(self, results: Sequence[Result]) -> None:
        self.series = by_threads(results)
        self.models = list(dict.fromkeys(result.model for result in results))
        doublings = [math.log2(result.speedup() or 1) for result in results]
        self.lowest, self.highest = min(-0.25, min(doublings) - 0.05), max(1.0, *doublings)
        self.row_height = BAR * len(self.series) + GAP
        self.height = TOP + self.row_height * len(self.models) + BOTTOM

    def x(self, speedup: float) -> float:
        share = (math.log2(speedup) - self.lowest) / (self.highest - self.lowest)
        return LEFT + share * (WIDTH - LEFT - RIGHT)

    def axes(self) -> Iterator[str]:
        yield text(8, 18, "Speed-up over the faster of ONNX Runtime and OpenVINO", size=15)
        for doublings in range(math.ceil(self.lowest), math.floor(self.highest) + 1):
            x = self.x(2.0**doublings)
            yield box(x - 0.5, TOP - GAP / 2, 1, self.height - TOP - BOTTOM, INK, 0.3 if doublings else 1)
            yield text(x, self.height - BOTTOM + 12, f"{2.0**doublings:g}\N{MULTIPLICATION SIGN}", "middle")
        for row, model in enumerate(self.models):
            yield text(LEFT - 8, TOP + (row + 0.5) * self.row_height, model, "end")

    def bars(self) -> Iterator[str]:
        for index, (threads, results) in enumerate(self.series.items()):
            colour = COLOURS[index % len(COLOURS)]
            yield box(self.x(1) + 100 * index, 30, BAR, BAR, colour)
            yield text(self.x(1) + 100 * index + BAR + 5, 40, threads_text(threads))
            for result in results:
                y = TOP + self.models.index(result.model) * self.row_height + index * BAR
                speedup = result.speedup()
                begin, end = sorted((self.x(1), self.x(speedup or 1)))
                yield box(begin, y, end - begin, BAR - 1, colour)
                yield text(end + 4, y + BAR - 2, f"{speedup:.2f}" if speedup else "failed", size=11)


def speedup_chart(results: Sequence[Result]) -> str:
    chart = Chart(results)
    size = f'width="{WIDTH}" height="{chart.height}" viewBox="0 0 {WIDTH} {chart.height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" fill="{INK}">'
    return "\n".join([opening, *chart.axes(), *chart.bars(), "</svg>\n"])
