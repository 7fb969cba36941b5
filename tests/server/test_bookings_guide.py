import re
from pathlib import Path

from atende_server.cli.examples import FOLDERS

GUIDE = Path(__file__).parents[2] / "docs/bookings.md"


def test_each_excerpt_in_the_guide_is_lines_of_the_clinics_file_in_their_order():
    excerpts = re.findall(r"```yaml\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    assert excerpts

    for excerpt in excerpts:
        rest = iter((FOLDERS["clinic"] / "atende.yaml").read_text().splitlines())
        for line in excerpt.splitlines():
            assert line in rest
