"""The README's chart: a row for each model and a panel for each number of threads, with bars from 1."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from engines import PEERS
from results import Result, by_precision, by_threads, mean_speedup, threads_text

LEFT, PANEL, TOP, BOTTOM = 210, 310, 72, 24
LABEL = 118  # Of a panel's width, for the words after its longest bar.
ROW, BAR, GROUP_GAP = 17, 12, 10
# Middle tones on no background, which can be read on both white and black.
INK = "#778089"
COLOURS = dict(zip(PEERS, ("#2f81f7", "#d9730d", "#2da44e", "#a371f7", "#db61a2"), strict=True))


def text(x: float, y: float, content: str, anchor: str = "start", size: int = 12, bold: bool = False) -> str:
    style = f'text-anchor="{anchor}" font-size="{size}"' + ' font-weight="bold"' * bold
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} fill="{colour}" fill-opacity="{opacity}"/>'


class Chart:
    """The scale is logarithmic, so that half as fast is as long a bar as twice as fast."""

    def __init__(self, results: Sequence[Result]) -> None:
        self.panels = by_threads(results)
        doublings = [math.log2(result.speedup() or 1) for result in results]
        self.lowest, self.highest = min(-0.25, min(doublings) - 0.05), max(1.0, *doublings)
        # The top of each row. A precision's own row, with its mean, comes before those of its models.
        self.rows: dict[tuple[str, str | None], int] = {}
        for group, (precision, members) in enumerate(by_precision(results).items()):
            for model in [None, *dict.fromkeys(result.model for result in members)]:
                self.rows[precision, model] = TOP + ROW * len(self.rows) + GROUP_GAP * group
        self.width = LEFT + PANEL * len(self.panels)
        self.height = max(self.rows.values()) + ROW + BOTTOM

    def x(self, panel: int, speedup: float) -> float:
        share = (math.log2(speedup) - self.lowest) / (self.highest - self.lowest)
        return LEFT + PANEL * panel + share * (PANEL - LABEL)

    def labels(self) -> Iterator[str]:
        yield text(8, 18, "Speed-up over the fastest peer on each model", size=15)
        x = 8
        for peer, colour in COLOURS.items():
            yield box(x, 29, BAR, BAR, colour)
            yield text(x + BAR + 5, 39, peer)
            x += BAR + 24 + 8 * len(peer)
        for (precision, model), y in self.rows.items():
            yield text(LEFT - 8, y + BAR - 2, model or f"{precision}, geometric mean", "end", bold=not model)

    def axis(self, panel: int, threads: int) -> Iterator[str]:
        yield text(self.x(panel, 1), TOP - 10, threads_text(threads), bold=True)
        step = math.ceil((self.highest - self.lowest) / 5)
        for doublings in range(step * math.ceil(self.lowest / step), math.floor(self.highest) + 1, step):
            x = self.x(panel, 2.0**doublings)
            yield box(x - 0.5, TOP - 4, 1, self.height - BOTTOM - TOP + 4, INK, 0.2 if doublings else 1)
            tick = f"{2**doublings}\N{MULTIPLICATION SIGN}" if doublings >= 0 else f"1/{2**-doublings}"
            yield text(x, self.height - BOTTOM + 14, tick, "middle", size=11)

    def bar(self, panel: int, y: float, speedup: float | None, peer: str | None) -> Iterator[str]:
        """Without a peer, it is a mean."""
        begin, end = sorted((self.x(panel, 1), self.x(panel, speedup or 1)))
        yield box(begin, y, end - begin, BAR, COLOURS[peer] if peer else INK)
        label = f"{speedup:.2f} {peer or ''}".strip() if speedup else "failed"
        yield text(end + 4, y + BAR - 2, label, size=11, bold=not peer)

    def shapes(self) -> Iterator[str]:
        yield from self.labels()
        for panel, (threads, results) in enumerate(self.panels.items()):
            yield from self.axis(panel, threads)
            for precision, members in by_precision(results).items():
                yield from self.bar(panel, self.rows[precision, None], mean_speedup(members), None)
                for each in members:
                    yield from self.bar(
                        panel, self.rows[precision, each.model], each.speedup(), each.best_peer()
                    )


def speedup_chart(results: Sequence[Result]) -> str:
    chart = Chart(results)
    size = f'width="{chart.width}" height="{chart.height}" viewBox="0 0 {chart.width} {chart.height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" fill="{INK}">'
    return "\n".join([opening, *chart.shapes(), "</svg>\n"])
