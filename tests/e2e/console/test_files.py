"""The console's files, as they are served."""

import re
from pathlib import Path

import pytest

import atende_engine
from atende_engine.runs.task import REFUSED_BY_RULE
from atende_server.services.console import FOLDER
from tests.e2e.harness import error_of

PACKAGES = [Path(atende_engine.__file__).parent, FOLDER.parent]
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@pytest.mark.parametrize("path", ["/console", "/console/"])
def test_the_page_needs_no_token_and_may_load_only_pictures_and_sound_from_elsewhere(server, path):
    response = server.client().get(path)
    policy = dict(rule.strip().split(" ", 1) for rule in response.headers["content-security-policy"].split(";"))

    assert response.content == (FOLDER / "index.html").read_bytes()
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert (policy.pop("img-src"), policy.pop("media-src")) == ("'self' blob: https:", "blob: https:")
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert response.headers["x-content-type-options"] == "nosniff"


def test_every_file_comes_whole_and_with_its_type(server):
    http = server.client()
    for file in FOLDER.iterdir():
        response = http.get(f"/console/{file.name}")
        assert response.headers["content-type"].split(";")[0] == TYPES[file.suffix]
        assert response.content == file.read_bytes()


@pytest.mark.parametrize(
    "path", ["/nothing.js", "/..%2Fenvoy.yaml", "/%2e%2e/envoy.yaml", "?name=../envoy.yaml", "?name=../console/main.js"]
)
def test_only_the_consoles_own_names_are_served(server, path):
    assert error_of(server.client().get(f"/console{path}")) == (404, "not_found")


async def test_every_text_is_in_both_languages_with_the_same_blanks(visit):
    page = await visit()
    texts = await page.evaluate("import('/console/texts.js').then(module => module.TEXTS)")
    used = {key for file in FOLDER.glob("*.js") for key in re.findall(r'\bt\("([^"]+)"', file.read_text("utf-8"))}

    assert "signOut" in used
    assert used <= texts.keys()
    for key, text in texts.items():
        assert sorted(filter(text.get, text)) == ["en", "pt"], key
        assert set(re.findall(r"\{\w+\}", text["pt"])) == set(re.findall(r"\{\w+\}", text["en"])), key


def test_every_error_code_of_the_server_has_a_sentence():
    ways = r'\b(?:error_)?code ?= ?"(\w+)"|\bfailure\("([a-z_]+)", |\d{3}: \(?"([a-z]+_[a-z_]+|auth)"'
    sources = (file.read_text("utf-8") for package in PACKAGES for file in package.rglob("*.py"))
    codes = {"".join(found) for source in sources for found in re.findall(ways, source)} | {REFUSED_BY_RULE}
    worded = set(re.findall(r'"problem\.(\w+)"', (FOLDER / "problem-texts.js").read_text("utf-8")))

    assert {"slot_taken", "model_auth", "malformed", "crashed"} <= codes
    assert codes - worded == set()
