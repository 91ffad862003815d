"""The listings of docs/one-expression.rst. To renew them: python -m tests.cuda.listings"""

import re
import textwrap
from pathlib import Path

from minigrad.backends.cuda.prelude import PRELUDE

PAGE = Path(__file__).parents[2] / "docs" / "one-expression.rst"
BLOCK = r"\n\n\.\. code-block:: \w+\n\n)((?:   .*\n|\n+(?=   ))+)"


def renewed(page):
    """The page's first block is run, and each ".. listing STAGE BACKEND" is what it explains."""
    program = {}
    exec(textwrap.dedent(re.search(f"({BLOCK}", page)[2]), program)

    def listing(match):
        opening, stage, backend, _ = match.groups()
        f = program["mg"].function([program["x"], program["w"]], program["y"], backend=backend)
        text = f.explain(stage, *program["arguments"]).removeprefix(PRELUDE)
        return opening + textwrap.indent(text.strip("\n"), "   ") + "\n"

    return re.sub(rf"(\.\. listing (\w+) (\w+){BLOCK}", listing, page)


if __name__ == "__main__":
    PAGE.write_text(renewed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
