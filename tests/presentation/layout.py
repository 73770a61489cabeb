"""What a reader would hold against a figure, measured on its artists; and what a page holds."""

from html.parser import HTMLParser
from itertools import combinations

from matplotlib.text import Text

SLIVER_POINTS = 15


def drawn_texts(figure):
    """Return each text that drawing the figure really draws, with its box in pixels."""
    seen = []
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
    for text in texts:
        text.draw = lambda renderer, text=text: seen.append(text)
    figure.draw_without_rendering()
    for text in texts:
        del text.draw
    return [(text, text.get_window_extent()) for text in dict.fromkeys(seen)]


def words(drawn):
    """Return all the lettering of a figure, or of the figure of some axes, without drawing it."""
    return [text.get_text() for text in drawn.figure.findobj(Text) if text.get_text()]


def faults(figure):
    """List lettering that is small, clipped or overlapping, and axes squashed to a sliver."""
    point, texts = figure.dpi / 72, drawn_texts(figure)
    page = figure.bbox.padded(0.5 * point)
    found = [f"small: {text}" for text, _ in texts if text.get_size() < 7]
    found += [f"clipped: {text}" for text, box in texts if page.count_contains(box.corners()) < 4]
    # The box of slanted text is far larger than its ink.
    boxes = [(t, box.padded(-0.7 * point)) for t, box in texts if t.get_rotation() % 90 == 0]
    found += [f"overlap: {a}, {b}" for (a, p), (b, q) in combinations(boxes, 2) if p.overlaps(q)]
    for ax in figure.axes:
        if min(ax.bbox.width / 2, ax.bbox.height) < SLIVER_POINTS * point:
            found.append(f"sliver: {ax.bbox.width / point:.0f} × {ax.bbox.height / point:.0f} pt")
    return found


class Page(HTMLParser):
    """The tags, texts, section headings and addresses in some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.headings, self.links = [], [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key in ("href", "src")]

    def handle_data(self, text):
        if text.strip():
            self.texts.append(text)
            if self.tags[-1] == "h2":
                self.headings.append(text)
