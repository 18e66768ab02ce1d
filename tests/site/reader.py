"""Open the pages of a site in Chromium, with the outside world blocked, and list their faults."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

# Requests are answered from the site's folder before they leave the browser. The site sits below
# the root, as it does on GitHub Pages, so that a link starting with a slash is found broken.
HOME = "http://localhost/site/"
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 390, "height": 740}
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]

SETTLE = """async () => {
    await window.MathJax?.startup?.promise;
    await document.fonts.ready;
    await new Promise(done => requestAnimationFrame(() => setTimeout(done, 150)));
    await Promise.allSettled([...document.images].map(image => image.decode()));
}"""

CONTENT_FAULTS = r"""() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const report = (fault, nodes, describe = node => node.textContent) =>
        nodes.map(node => `${fault}: ${describe(node).trim().slice(0, 120)}`);
    const prose = (document.querySelector("article") ?? document.body).cloneNode(true);
    prose.querySelectorAll("pre, code, script, style, .math, mjx-container")
        .forEach(node => node.remove());
    const around = pattern => prose.textContent.match(RegExp(`.{0,30}(${pattern.source}).*`, "g"));
    const tex = around(/\$\$|\$([^\s$][^$\n]*)?[^\s$]\$|\\[a-zA-Z(\[]/);
    const markup = around(/```|:::|\{[a-z]+:[a-z]+\}|\{(doc|ref|eq|cite|numref)\}/);
    const look = heading => getComputedStyle(heading);
    const outweighs = (low, high) => high && (
        parseFloat(look(low).fontSize) >= parseFloat(look(high).fontSize)
        || look(low).fontWeight > look(high).fontWeight);
    return [
        ...report("raw markup", markup ?? [], text => text),
        ...report("broken fence", all("pre:not(.listing *)").filter(
            box => /^\s*(```|:::)|\S *```/m.test(box.textContent))),
        ...report("heavy heading", all("article h3").filter(
            heading => outweighs(heading, document.querySelector("article h2")))),
        ...report("idle figure", all(".play").filter(figure => !figure.querySelector("svg path"))),
        ...report("unrendered mathematics", [
            ...all(".math").filter(node => !node.querySelector("mjx-container")),
            ...all("mjx-merror, mjx-assistive-mml mtext[mathcolor=red]"),
        ]),
        ...report("unrendered mathematics", tex ?? [], text => text),
        ...report("bare picture", all("article a[href$='.png']"), link => link.href),
        ...report("error output", all(".output.stderr, .output.traceback")),
        ...report("no alt text", all("img").filter(
            image => !image.alt.trim() || /\.(png|svg|jpe?g)$/.test(image.alt)
        ), image => image.src),
    ];
}"""

SIDEWAYS = """() => {
    const width = document.documentElement.clientWidth;
    const scrolls = node => node !== document.body && (
        ["auto", "scroll"].includes(getComputedStyle(node).overflowX) && !node.matches(
            "article, main, .bd-article-container, .bd-content"
        ) || scrolls(node.parentElement));
    // The theme clips some of what overflows, which hides it from scrollWidth and from the reader.
    const outside = [...document.querySelectorAll("article :is(p, img, table, pre, a, .math)")]
        .filter(node => node.getBoundingClientRect().right > width + 1)
        .filter(node => !scrolls(node.parentElement))
        .map(node => node.textContent.trim().slice(0, 80) || node.tagName);
    const excess = document.documentElement.scrollWidth - width;
    if (excess > 1) outside.push(`the page is ${excess} px too wide`);
    return outside.map(what => `sideways scrolling: ${what}`);
}"""

LEGIBILITY = """() => {
    const all = selector => [...document.querySelectorAll(`article ${selector}`)];
    const overflows = box => box.scrollWidth > box.clientWidth + 1;
    const isMarked = box => box.nextElementSibling?.matches(".scroll-hint");
    const words = node => (node.querySelector("mjx-assistive-mml") ?? node).textContent.trim();
    // A figure is drawn at twice its size, and states the size of its smallest label.
    const label = image =>
        image.closest("[data-label]").dataset.label * image.width / (image.naturalWidth / 2);
    return [
        ...all("div.math").filter(overflows).map(box => `cut-off display: ${words(box)}`),
        ...all("table").map(table => table.parentElement).filter(overflows)
            .filter(box => !isMarked(box)).map(box => `hidden columns: ${box.innerText}`),
        ...all("[data-label] img").filter(image => label(image) < 8.5)
            .map(image => `small labels: ${label(image).toFixed(1)} px in ${image.alt}`),
        ...all(".picture").filter(box => overflows(box) && !isMarked(box))
            .map(box => `cut-off figure: ${box.querySelector("img").alt}`),
    ].map(fault => fault.replace(/\\s+/g, " ").slice(0, 120));
}"""

# The contrast of WCAG, between each text and the backgrounds behind it, in light and in dark mode.
CONTRAST = """() => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    const known = {};
    const luminance = layers => known[layers] ??= (() => {
        for (pen.fillStyle of ["white", ...layers]) pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(value => value / 255)
            .map(c => c < 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    })();
    const texts = [...document.querySelectorAll("article :not(mjx-container *, style, script)")]
        .filter(node => [...node.childNodes].some(child => child.data?.trim()))
        .filter(node => node.checkVisibility({visibilityProperty: true, opacityProperty: true}));
    const {dataset} = document.documentElement, faults = new Map();
    const still = document.head.appendChild(document.createElement("style"));
    still.textContent = "* { transition: none !important }";
    for (dataset.theme of ["dark", "light"]) {
        const seen = new Map();
        const behind = node => !node ? [] : seen.get(node) ?? seen.set(node,
            [...behind(node.parentElement), getComputedStyle(node).backgroundColor]).get(node);
        for (const node of texts) {
            const [paper, {color}] = [behind(node), getComputedStyle(node)];
            const contrast = Math.exp(Math.abs(Math.log(
                luminance([...paper, color]) / luminance(paper))));
            const about = `${contrast.toFixed(1)} in ${dataset.theme} mode, ${node.textContent}`;
            if (contrast < 4.5) faults.set(dataset.theme + color, about.slice(0, 90));
        }
    }
    still.remove();
    return [...faults.values()].map(about => `low contrast: ${about}`);
}"""

# Presses every copy button, and listens in place of the clipboard.
COPY = """() => {
    const copied = [];
    document.execCommand = () => copied.push(document.activeElement.value);
    document.querySelectorAll("button.copybtn").forEach(button => button.click());
    return copied;
}"""
PROMPT = re.compile(r"^(\$|>>>) .*", re.MULTILINE)
STATEMENT = re.compile(r"(Lemma|Theorem) \d+(\.\d+)*")


@contextmanager
def chromium() -> Iterator:
    """The browser named by CHROMIUM, or else the first Chromium or Chrome on the PATH."""
    names = [os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    program = next((path for name in names if name and (path := shutil.which(name))), None)
    if program is None:
        raise RuntimeError("Install Chromium, or set CHROMIUM to the path of Chromium or Chrome.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@cache
def anchors(path: Path) -> dict[str, str]:
    """The words with which each target of the page begins."""
    soup = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    return {tag["id"]: next(tag.stripped_strings, "") for tag in soup.find_all(id=True)}


class Reader:
    """One browser tab on the site in a folder. What goes wrong in it collects in ``faults``."""

    def __init__(self, browser, folder: Path, **options):
        self.folder = folder
        self.faults: list[str] = []
        self.page = browser.new_page(**{"viewport": DESKTOP, **options})
        self.page.set_default_timeout(240_000)
        self.page.context.route("**/*", self._answer)
        self.page.on("pageerror", lambda error: self.faults.append(f"script error: {error}"))

    def _file(self, url: str) -> Path | None:
        path = self.folder / unquote(urlsplit(url.removeprefix(HOME)).path)
        return path if url.startswith(HOME) and path.is_file() else None

    def _answer(self, route):
        url = route.request.url
        if path := self._file(url):
            route.fulfill(path=path)
            return
        inside = urlsplit(url).hostname == "localhost"
        self.faults.append(f"{'missing file' if inside else 'outside request'}: {url}")
        route.abort()

    def open(self, name: str):
        """Load a page and wait for its mathematics."""
        self.page.goto(HOME + name)
        self.page.evaluate(SETTLE)

    def search(self, words: str) -> list[str]:
        """Type into the search box, and return the links that it finds."""
        self.page.locator(".search-button__button:visible").first.click()
        box = self.page.locator("input[name=q]:visible").first
        box.fill(words)
        box.press("Enter")
        self.page.wait_for_url("**/search.html*")
        self.page.locator(".search-summary", has_text=re.compile("finished|not match")).wait_for()
        return self.page.locator("ul.search a").evaluate_all("links => links.map(a => a.href)")

    def copy_everything(self) -> list[str]:
        """What each copy button of the page puts on the clipboard."""
        return self.page.evaluate(COPY)

    def _bad_links(self) -> Iterator[str]:
        links = self.page.evaluate("[...document.links].map(a => [a.href, a.textContent.trim()])")
        for url, words in sorted(set(map(tuple, links))):
            parts = urlsplit(url)
            if parts.hostname != "localhost":
                continue
            if not (path := self._file(url)):
                yield f"broken link: {url}"
            elif not parts.fragment:
                continue
            elif (landing := anchors(path).get(unquote(parts.fragment))) is None:
                yield f"broken anchor: {url}"
            elif STATEMENT.fullmatch(words) and not landing.startswith(words):
                yield f"stray link: {words!r} lands on {landing[:60]!r}"

    def inspect(self) -> list[str]:
        """Every fault of the open page. Leaves it unfolded, at the width of a phone."""
        self.faults += [*self.page.evaluate(CONTENT_FAULTS), *self._bad_links()]
        self.page.set_viewport_size(PHONE)
        self.page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        self.page.evaluate(SETTLE)
        self.faults += [*self.page.evaluate(SIDEWAYS), *self.page.evaluate(LEGIBILITY)]
        self.faults += self.page.evaluate(CONTRAST)
        copied = self.copy_everything()
        if not all(copied):
            self.faults.append("a copy button copies nothing")
        prompts = map(PROMPT.search, filter(None, copied))
        self.faults += [f"copied prompt: {prompt[0]}" for prompt in prompts if prompt]
        return self.faults
