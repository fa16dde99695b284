"""Draws assets/explorer.png from the real program.

It needs a release build, the packages in benches/requirements.txt, and the DejaVu fonts.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageColor, ImageDraw, ImageFont

ROOT = Path(__file__).resolve().parent.parent
ANSI = {"red": "#d9534f", "green": "#3fa556", "brown": "#b8900e", "blue": "#4a80e0", "magenta": "#b45fd0", "cyan": "#22a0b5"}


def render(screen, size=20, is_light=False):
    """A picture of a pyte screen."""
    fonts = [ImageFont.truetype(name, size) for name in ["DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf"]]
    symbols = ImageFont.truetype("DejaVuSans.ttf", size * 3 // 4)
    width, height = round(fonts[0].getlength("M")), sum(fonts[0].getmetrics()) - 1
    defaults = ("#202020", "#ffffff") if is_light else ("#d8d8d8", "#141414")
    picture = Image.new("RGB", (screen.columns * width, screen.lines * height))
    draw, cells = ImageDraw.Draw(picture), []
    for y in range(screen.lines):
        for x in range(screen.columns):
            cell = screen.buffer[y][x]
            colors = [default if name == "default" else ANSI.get(name, f"#{name}") for name, default in zip([cell.fg, cell.bg], defaults)]
            ink, paper = map(ImageColor.getrgb, colors[::-1] if cell.reverse else colors)
            draw.rectangle([x * width, y * height, (x + 1) * width, (y + 1) * height], paper)
            cells.append(((x * width, y * height), cell, ink))
    for (x, y), cell, ink in cells:
        if cell.data == "⋈":
            draw.text((x, y + size // 5), cell.data, ink, symbols)
        else:
            draw.text((x, y), cell.data, ink, fonts[cell.bold and not "─" <= cell.data <= "▟"])
        if cell.underscore:
            draw.line([x, y + height - 2, x + width, y + height - 2], ink)
    return picture


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "benches"))
    from terminal import Terminal

    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "sample-data", folder, dirs_exist_ok=True)
        terminal = Terminal([str(ROOT / "target/release/tenon"), "semijoin.toml", "--theme", "dark"], folder, (132, 34))
        terminal.wait_for("many-to-one")
        log = Path(folder, "logs.tsv")
        with open(log, "a") as appended:
            appended.writelines(log.read_text().splitlines(keepends=True)[1:4])
        terminal.wait_for("run 2")
        terminal.press("G")
        terminal.settle()
        render(terminal.screen).quantize(128).save(ROOT / "assets/explorer.png", optimize=True)
        terminal.close()
