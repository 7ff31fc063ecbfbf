import re
import shlex
import sys
from pathlib import Path

import pytest


@pytest.fixture
def run_page(cli, workplace):
    """Run a page of the manual, whose first example is saved as the user's module."""

    def run(page, module):
        text = (Path(__file__).parents[3] / "docs" / page).read_text("utf-8")
        (_, source), *blocks = re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL)
        (workplace / f"{module}.py").write_text(source, "utf-8")
        for language, code in blocks:
            if language == "python":
                exec(code, {})
                continue
            for line in code.splitlines():
                result = cli(*shlex.split(line)[1:])
                assert result.code == 0, result.err
        del sys.modules[module]

    return run
