"""A study as one HTML page that needs no other file."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from PIL import Image

from pc_enhance import __version__
from pc_enhance.evaluation import plots
from pc_enhance.evaluation.study import Study
from pc_enhance.evaluation.summary import conclude, range_table
from pc_enhance.evaluation.tables import figure_table
from pc_enhance.io.atomic import replacing

#: Pillow 9.0, as in Ubuntu 22.04, has no enumeration for this.
_FAST_OCTREE = 2


def save_report(study: Study, source: str, settings: dict[str, object], path: Path) -> None:
    """`source` names the data, and `settings` are those that were not left at their defaults."""
    loader = PackageLoader(__package__, ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters["embedded"] = _embedded
    examples = {example.case.name: (role, example) for role, example in study.examples.items()}
    ranges = range_table(study)
    page = environment.get_template("report.html").render(
        study=study,
        source=source,
        settings=settings,
        version=__version__,
        conclusion=conclude(study),
        means=figure_table("method", study.means),
        frames=figure_table("frame", study.scores[study.model]),
        ranges=ranges,
        range_plot=ranges and plots.plot_by_range(study),
        frame_plot=len(study.scores[study.model]) > 1 and plots.plot_by_frame(study),
        examples=[(name, role, plots.views(study, e)) for name, (role, e) in examples.items()],
        colours={"hit": plots.HIT, "miss": plots.MISS, "ghost": plots.GHOST},
    )
    with replacing(path) as partial:
        # A file's name need not be valid UTF-8.
        partial.write_text(page, "utf-8", "replace")


def _embedded(figure: Figure) -> str:
    """As a data URL. A palette makes it a third of the size, so that the page can be mailed."""
    pixels, png = BytesIO(), BytesIO()
    figure.savefig(pixels, format="tiff")
    Image.open(pixels).convert("RGB").quantize(method=_FAST_OCTREE).save(png, "png")
    return f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
