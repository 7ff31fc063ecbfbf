"""The page's styles and scripts, as they are served."""

import re
from graphlib import TopologicalSorter
from importlib.resources import files

_IMPORT = re.compile(r'^import \{[\w, ]+\} from "\./(\w+\.js)";$', re.MULTILINE)


def read_assets() -> dict[str, bytes]:
    """The styles, and all the scripts as `study.js`.

    Fetched one by one, the scripts would be most of a newcomer's requests, and a crowd that arrives together
    would hold up everyone's answers. So no two scripts may declare the same name at their top level.
    """
    sources = {path.name: path.read_text("utf-8") for path in files("webexp").joinpath("static").iterdir()}
    imports = {name: _IMPORT.findall(sources[name]) for name in sorted(sources) if name.endswith(".js")}
    scripts = [_IMPORT.sub("", sources.pop(name)) for name in TopologicalSorter(imports).static_order()]
    return {name: text.encode() for name, text in {**sources, "study.js": "\n".join(scripts)}.items()}
