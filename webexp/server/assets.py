"""The page's styles and scripts, as they are served."""

import re
from importlib.resources import files

STYLES = ("base.css", "study.css", "dashboard.css")
_IMPORT = re.compile(r"""^import\s*\{\s*(?:\w+\s*,\s*)*\w*\s*\}\s*from\s*["']\./(\w+\.js)["'];?$""", re.M)


def read_assets() -> dict[str, bytes]:
    """The styles, and `main.js` with all that it imports as `study.js`.

    Fetched one by one, the scripts would be most of a newcomer's requests, and a crowd that arrives together
    would hold up everyone's answers. So no two scripts may declare the same name at their top level.
    """
    scripts: dict[str, str] = {}
    _add_script("main.js", scripts)
    texts = {name: read_static(name) for name in STYLES} | {"study.js": "\n".join(scripts.values())}
    return {name: text.encode() for name, text in texts.items()}


def read_static(name: str) -> str:
    return files("webexp").joinpath("static").joinpath(name).read_text("utf-8-sig")


def _add_script(name: str, scripts: dict[str, str]) -> None:
    """After those that it imports, which is the order in which a browser would run them."""
    source = read_static(name)
    for imported in _IMPORT.findall(source):
        if imported not in scripts:
            _add_script(imported, scripts)
    scripts[name] = _IMPORT.sub("", source)
    if other := re.search(r"^import\b.*", scripts[name], re.M):
        raise ValueError(f'{name} has `{other[0]}`. Only `import {{ a, b }} from "./c.js";` can be joined.')
