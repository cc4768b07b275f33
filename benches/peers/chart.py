"""Draws recall against speed as an SVG."""

import math

WIDTH, HEIGHT, MARGIN = 640, 380, 56
LEAST_RECALL = 0.85
COLOURS = ["#c0392b", "#b9770e", "#2471a3", "#1e8449", "#7d3c98"]


def draw(lines: dict[str, list[tuple[float, float]]]) -> str:
    """`lines` holds each library's points: recall, and queries a second."""
    lines = {name: [p for p in points if p[0] >= LEAST_RECALL] for name, points in lines.items()}
    speeds = [speed for points in lines.values() for _, speed in points]
    low, high = math.log(min(speeds) / 1.2), math.log(max(speeds) * 1.2)

    def x(recall: float) -> float:
        return round(MARGIN + (recall - LEAST_RECALL) / (1 - LEAST_RECALL) * (WIDTH - 2 * MARGIN))

    def y(speed: float) -> float:
        return round(HEIGHT - MARGIN - (math.log(speed) - low) / (high - low) * (HEIGHT - 90))

    def text(at_x: float, at_y: float, words: str, more: str = 'text-anchor="middle"') -> str:
        return f'<text x="{at_x}" y="{at_y}" {more}>{words}</text>'

    shapes = [
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(WIDTH / 2, HEIGHT - 14, "recall@10"),
        text(12, 20, "queries a second, one thread", ""),
    ]
    for recall in (0.85, 0.9, 0.95, 1.0):
        shapes.append(f'<path d="M{x(recall)} 34V{HEIGHT - MARGIN}" stroke="#ddd"/>')
        shapes.append(text(x(recall), HEIGHT - MARGIN + 18, f"{recall:.2f}"))
    for speed in (step * 10**power for power in range(6) for step in (1, 2, 5)):
        if low <= math.log(speed) <= high:
            shapes.append(f'<path d="M{MARGIN} {y(speed)}H{WIDTH - MARGIN}" stroke="#ddd"/>')
            shapes.append(text(MARGIN - 6, y(speed) + 4, f"{speed:,}", 'text-anchor="end"'))
    for number, (name, points) in enumerate(lines.items()):
        colour = COLOURS[number % len(COLOURS)]
        path = " ".join(f"{x(recall)},{y(speed)}" for recall, speed in points)
        shapes.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        shapes.append(text(WIDTH - 130, 52 + 18 * number, name, f'fill="{colour}"'))
    size = f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *shapes, "</svg>\n"])
