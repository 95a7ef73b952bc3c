"""The page that `compare` and `quantize` write, in Chromium."""

import pytest
from playwright.sync_api import expect

import tercel
from support.browser import browser, opened  # noqa: F401
from support.oracle import random
from support.rewriting import make_model

NAME = "</script><b>second"


def model(factor=1):
    weights = {"w": random([6, 9], seed=0), "u": random([9, 9], seed=1) * factor}
    result = make_model("a = MatMul(x, w)  b = MatMul(a, u)  y = Tanh(b)", {"x": random([1, 6])}, weights)
    result.graph.node[1].name = NAME
    return result


@pytest.mark.parametrize("factor", [2, float("nan")])
def test_the_page_leads_to_the_worst_layer(browser, tmp_path, factor):  # noqa: F811
    tercel.compare(model(), model(factor), random([20, 6]), html=tmp_path / "page.html")
    with opened(browser, tmp_path / "page.html") as page:
        expect(page.locator(".figures .value")).to_have_text(["differ"])
        expect(page.locator("#ranges h3").first).to_contain_text(NAME)
        expect(page.locator("#error .readout")).to_contain_text(NAME)
        page.locator("#summary").get_by_role("button", name=NAME).first.click()
        expect(page.locator("#values tr.details .spread")).to_have_count(2)


def test_quantize_adds_its_figures(browser, tmp_path):  # noqa: F811
    tercel.quantize(model(), random([40, 6]), tmp_path / "int8.onnx", html=tmp_path / "page.html")
    with opened(browser, tmp_path / "page.html") as page:
        expect(page.locator(".figures dt")).to_have_text(
            ["Outputs", "Weights", "Time here", "RAM as C", "Flash as C"]
        )
