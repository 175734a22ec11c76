"""A figure that can draw any script. Importing this loads Matplotlib."""

from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

# For the scripts that Matplotlib's own font lacks, as Linux, macOS and Windows name them.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans Thai", "Noto Sans Devanagari", "Noto Sans Bengali"),
    *("Noto Sans Tamil", "Droid Sans Fallback", "Arial Unicode MS", "Thonburi"),
    *("Microsoft YaHei", "Malgun Gothic", "Leelawadee UI", "Nirmala UI"),
)


@cache
def _installed() -> list[str]:
    return [name for name in _FALLBACK_FONTS if name in font_manager.get_font_names()]


def add_fallback_fonts(figure: Figure) -> None:
    for label in figure.findobj(Text):
        label.set_fontfamily(list(dict.fromkeys([*label.get_fontfamily(), *_installed()])))


class FallbackFigure(Figure):
    """It adds the fonts whenever it is drawn, as in a notebook, and changes no global setting."""

    def draw(self, renderer: Any) -> None:
        add_fallback_fonts(self)
        super().draw(renderer)
