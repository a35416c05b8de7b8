"""The game, driven in Chromium."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from fitline.cli import command

FAULTS = ["nothing", "curve", "funnel", "outlier"]
# The page's clock moves only when a test says that the player has looked.
STOPPED_CLOCK = "window.elapsed = 0; performance.now = () => window.elapsed"


@pytest.fixture
def start(page, tmp_path):
    page.add_init_script(STOPPED_CLOCK)

    def start(seed=7, mode="correlation"):
        path = tmp_path / "game.html"
        assert CliRunner().invoke(command, ["guess", "--seed", str(seed), "-o", str(path)]).exit_code == 0
        page.goto(path.as_uri())
        switch(page, mode)

    return start


def wait(page, milliseconds=1000):
    page.evaluate("milliseconds => window.elapsed += milliseconds", milliseconds)


def switch(page, mode):
    page.dispatch_event(f"[data-mode={mode}]", "click")
    wait(page)


def texts(page, *names):
    return page.evaluate("names => names.map(name => document.getElementById(name).textContent)", names)


def standing(page):
    return [int(text) for text in texts(page, "lives", "coins", "streak")]


def dots(page):
    return page.evaluate("[...document.querySelectorAll('.dot')].map(d => [d.cx.baseVal.value, -d.cy.baseVal.value])")


def shown_correlation(page):
    return round(np.corrcoef(np.array(dots(page)).T)[0, 1], 3)


def guess(page, value):
    page.fill("#guess", f"{value:.4f}")
    page.keyboard.press("Enter")


def miss_by(page, error):
    r = shown_correlation(page)
    guess(page, r - np.sign(r) * error)


def go_on(page):
    page.keyboard.press("Enter")
    wait(page)


def middle(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def evidence(points):
    """Textbook tests, which share nothing with the page's own measures: the p-value against each fault."""
    x, y = np.array(points).T
    x = (x - x.mean()) / x.std()
    residuals = y - np.polyval(np.polyfit(x, y, 2), x)
    farthest = np.argmax(abs(residuals))
    rest = np.arange(len(x)) != farthest
    neighbours = np.argsort(abs(x - x[farthest]))[1:31]
    outlier = 2 * len(x) * stats.norm.sf(abs(residuals[farthest]) / residuals[neighbours].std(ddof=1))
    x, y = x[rest], y[rest]
    parabola, covariance = np.polyfit(x, y, 2, cov=True)
    spread = np.corrcoef(x, abs(y - np.polyval(parabola, x)))[0, 1]
    return {
        "curve": 2 * stats.norm.sf(abs(parabola[0]) / np.sqrt(covariance[0, 0])),
        "funnel": 2 * stats.norm.sf(abs(np.arctanh(spread)) * np.sqrt(len(x) - 3)),
        "outlier": outlier,
    }


def shown_fault(page):
    p_values = evidence(dots(page))
    return min(p_values, key=p_values.get) if min(p_values.values()) < 0.01 else "nothing"


def answer(page, right):
    if page.get_attribute("[data-mode=correlation]", "aria-pressed") == "true":
        miss_by(page, 0 if right else 0.5)
    else:
        key = FAULTS.index(shown_fault(page))
        page.keyboard.press("1234"[key if right else key - 1])


def test_a_whole_game_of_correlations(page, start):
    start()
    errors = [0.02, 0.08, 0.02, 0.3, 0.3, 0.3, 0.3, 0.3]
    for error, lives, coins in zip(errors, [4, 4, 5, 4, 3, 2, 1, 0], [5, 6] + [14] * 6, strict=True):
        miss_by(page, error)
        assert standing(page)[:2] == [lives, coins]
        if lives:
            go_on(page)
    assert texts(page, "end") == ["Game over, with 14 coins from 8 rounds. Your mean error was 0.203."]


def test_the_figure_that_is_shown_is_scored(page, start):
    start(20)
    guess(page, -0.29)
    assert texts(page, "verdict")[0].endswith("off by 0.050. You earn a life and 5 coins.")
    prizes = {"0.050": (1, "a life and 5 coins"), "0.051": (0, "earn 1 coin"), "0.100": (0, "earn 1 coin")}
    prizes["0.101"] = (-1, "costs a life")
    for error in [0.05, 0.0504, 0.0506, 0.1, 0.1004, 0.1006, 0.101]:
        for side in (-1, 1):
            go_on(page)
            lives, r = standing(page)[0], shown_correlation(page)
            guess(page, r + side * error if abs(r + side * error) <= 1 else r - side * error)
            won, words = prizes[f"{error:.3f}"]
            assert re.search(f"r is {r:.3f} .* off by {error:.3f}.*{words}", texts(page, "verdict")[0])
            assert standing(page)[0] == lives + won


def test_residual_pictures_show_their_answer_and_no_other(page, start):
    start()
    rounds = page.evaluate("""JSON.stringify(Array.from({length: 300}, (_, seed) => {
        const {answer, points} = residualRound(gameNumbers(seed, 1));
        return [answer, points.map(p => [p.x, p.y])];
    }))""")
    rounds = json.loads(rounds)
    for fault, points in rounds:
        for name, p_value in evidence(points).items():
            assert p_value < 0.001 if name == fault else p_value > 0.05, (fault, name, p_value)
    counts = Counter(fault for fault, _ in rounds)
    assert stats.chisquare([counts[fault] for fault in FAULTS]).pvalue > 0.001


def test_a_player_who_reads_the_residuals_is_always_right(page, start):
    start(40, "residuals")
    for _ in range(8):
        answer(page, right=True)
        go_on(page)
    assert standing(page) == [3, 8 * 5 + sum(range(3, 9)), 8]


def test_switching_modes_loses_no_game(page, start):
    def state():
        return dots(page), standing(page), texts(page, "place", "verdict"), page.input_value("#guess")

    start()
    answer(page, right=True)
    go_on(page)
    page.fill("#guess", "0.4")
    states = {"correlation": state()}
    switch(page, "residuals")
    answer(page, right=False)
    states["residuals"] = state()
    assert [kept[1] for kept in states.values()] == [[4, 5, 1], [2, 0, 0]]
    for mode in ["residuals", "correlation", "correlation", "residuals"]:
        switch(page, mode)
        assert state() == states[mode]
    page.keyboard.press("1")
    assert state() == states["residuals"]


@pytest.mark.parametrize(("mode", "other"), [("correlation", "residuals"), ("residuals", "correlation")])
def test_players_of_one_seed_get_the_same_rounds(page, start, mode, other):
    def play(answers):
        seen = {}
        for right in answers:
            seen[texts(page, "place")[0]] = dots(page)
            answer(page, right)
            go_on(page)
        return seen

    start(mode=mode)
    weak = play([False] * 5)
    start(mode=other)
    play([True])
    switch(page, mode)
    strong = play([True] + [False] * 6)
    assert "Game 2, round 2" in weak
    assert weak == {place: strong[place] for place in weak}
    assert weak["Game 1, round 1"] != weak["Game 2, round 1"]


@pytest.mark.parametrize(("mode", "key"), [("correlation", "Enter"), ("residuals", "Enter"), ("residuals", "2")])
def test_a_held_key_answers_once(page, start, mode, key):
    start(mode=mode)
    if mode == "correlation":
        page.fill("#guess", "0")
    else:
        page.focus("[data-fault=curve]")
    for _ in range(4):
        page.keyboard.down(key)
        wait(page)
    assert texts(page, "place") == ["Game 1, round 1"]
    assert page.is_visible("#verdict")
    page.dispatch_event("#next", "click")
    wait(page)
    page.keyboard.down(key)
    assert texts(page, "place", "verdict") == ["Game 1, round 2", ""]


def test_modified_and_hasty_keys_answer_nothing(page, start):
    start(mode="residuals")
    page.focus("[data-fault=curve]")
    for keys in ["Control+2", "Alt+2", "Meta+2", "Control+Enter", "Alt+Enter"]:
        page.keyboard.press(keys)
    assert texts(page, "verdict") == [""]
    for key in ["2", "Enter", "2"]:
        page.keyboard.press(key)
    wait(page)
    page.keyboard.press("Enter")
    assert texts(page, "place", "verdict") == ["Game 1, round 2", ""]


def test_a_double_tap_counts_once(page, start):
    def tap(selector, after):
        wait(page, after)
        page.touchscreen.tap(*middle(page, selector))

    page.set_viewport_size({"width": 390, "height": 720})
    start(mode="residuals")
    tap("[data-fault=funnel]", after=1000)
    tap("#next", after=300)
    assert page.is_visible("#verdict")
    tap("#next", after=1000)
    tap("[data-fault=funnel]", after=300)
    assert texts(page, "place", "verdict") == ["Game 1, round 2", ""]
    tap("[data-fault=funnel]", after=1000)
    assert page.is_visible("#verdict")


@pytest.mark.parametrize("mode", ["correlation", "residuals"])
def test_a_phone_shows_the_plot_with_its_answer(page, start, mode):
    def check():
        for width, height in [(390, 720), (667, 375)]:
            page.set_viewport_size({"width": width, "height": height})
            boxes = page.eval_on_selector_all("#plot, #lives, #turn", "all => all.map(e => e.getBoundingClientRect())")
            assert boxes[0]["height"] > 280
            for box in boxes:
                assert 0 <= box["top"] < box["bottom"] <= height
                assert 0 <= box["left"] < box["right"] <= width

    start(mode=mode)
    check()
    for _ in range(2):
        answer(page, right=False)
        go_on(page)
    answer(page, right=False)
    assert page.is_visible("#end")
    check()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert page.evaluate("scrollY") > 0
    assert page.locator("#plot").bounding_box()["y"] >= 0


@pytest.mark.parametrize("mode", ["correlation", "residuals"])
def test_a_screen_reader_is_told_the_numbers(page, start, mode):
    start(mode=mode)
    status = page.get_by_role("status")
    picture = page.get_by_role("img").get_attribute("aria-label")
    assert status.text_content() == f"Game 1, round 1. Lives 3, coins 0, streak 0. {picture}"
    heights = np.array(sorted(dots(page)))[:, 1]
    *told, low, high = map(float, re.findall(r"-?\d+\.\d", picture))
    groups = np.interp(heights, [heights.min(), heights.max()], [low, high]).reshape(5, -1)
    assert told == pytest.approx([*groups.mean(axis=1), *groups.std(axis=1)], abs=0.1)  # two roundings to a tenth
    answer(page, right=False)
    assert status.text_content() == f"{texts(page, 'verdict')[0]} Lives 2, coins 0, streak 0."
