"""Crawls a site, and holds each link, form and download to what its page shows.

The URLs are endless, so a page is examined only if it has a new feature: a parameter, or a link to a page with one.
Every link of such a page is followed. The checks read the HTML as a user does, and know no template:

- A link whose text is a count, or ends in one, leads to a page whose first `data-total` is that count.
- A link to a word or a sentence leads to that word or sentence.
- A form that is submitted unchanged gives the same page.
- A CSV link has the rows of its `section`, and as many as that shows or declares.
- Each condition in a page's URL is visible.
"""

import csv
import functools
import io
import re
from collections import deque
from urllib.parse import parse_qsl, urlencode

from hdstore.results.serialization import unescape_csv_cell
from tests.server.html_tree import get_text, has_class, list_form_pairs, parse_html

COUNT = re.compile(r"([\d,]+)(?: occurrences?| times?)?")
CHART_COUNT = re.compile(r"\S+: ([\d,]+) occurrences?,")
CONDITION_PARAMETERS = {"sense", "where", "where_b", "against", "value", "partner", "partner_tag", "form"}
SOURCE_PARAMETERS = {"source", "source_b", "against_source"}
ENUMERATED_PARAMETERS = {"method", "side"}  # each value is a feature


def split_url(url):
    path, _, query = url.partition("?")
    return path, parse_qsl(query, keep_blank_values=True)


def list_features(url):
    path, pairs = split_url(url)
    features = {(path, name, value if name in ENUMERATED_PARAMETERS else None) for name, value in pairs}
    return features | {(path, None, None)}


def read_count(link):
    """Return the count that a link shows: its text, or the last part of a chip, or in a chart its tooltip."""
    if (title := link.find("title")) is not None:
        match = CHART_COUNT.match(get_text(title))
        return match and int(match[1].replace(",", ""))
    if has_class(link, "word") or has_class(link, "value") or "dir" in link.attrib or link.find("text") is not None:
        return None
    match = COUNT.fullmatch(get_text(link[-1] if len(link) and link[-1].tag == "small" else link))
    return match and int(match[1].replace(",", ""))


def read_total(text):
    match = re.search(r'data-total="(\d+)"', text)
    return match and int(match[1])


def read_fragment(pattern, text):
    return parse_html(re.search(pattern, text, re.DOTALL)[0])


def list_rows(element):
    """Return the table rows, list items and answers in `element`, without those nested in another."""
    rows = []
    for child in element:
        if child.tag == "li" or (child.tag == "tr" and child.find("td") is not None):
            rows.append(child)
        elif has_class(child, "answer"):
            rows.append(child.find("summary"))
        else:
            rows += list_rows(child)
    return rows


def list_row_values(row):
    """Return the words, marked tokens and linked counts of a row."""
    counts = [str(count) for link in row.iter("a") if (count := read_count(link))]
    marks = [get_text(mark) for mark in row.iter("mark")]
    words = [get_text(item) for item in row.iter() if has_class(item, "word") and item.tag in ("a", "bdi")]
    return counts + (marks or [word for word in words if " " not in word])


class Crawler:
    def __init__(self, client):
        self.features = set()
        self.download_count = 0
        self.form_count = 0
        self.fetch_url = functools.cache(lambda url: client.get(url, follow_redirects=True))
        self._queue = deque()

    def crawl_site(self, start_urls):
        self._queue += start_urls
        self.features.update(*map(list_features, start_urls))
        while self._queue:
            url = self._queue.popleft()
            try:
                self._examine_page(url)
            except AssertionError as error:
                error.add_note(f"on the page {url}")
                raise

    def _examine_page(self, url):
        response = self.fetch_url(url)
        assert response.status_code == 200, response.text[-1000:]
        url = response.url.raw_path.decode()
        root = parse_html(response.text)
        parents = {child: parent for parent in root.iter() for child in parent}
        self._check_conditions(url, root)
        for form in root.iter("form"):
            self._check_form(url, form)
        for link in root.iter("a"):
            ancestors = [link]
            while ancestors[-1] in parents:
                ancestors.append(parents[ancestors[-1]])
            if split_url(link.get("href"))[0].endswith(".csv"):
                self._check_download(url, link, next(item for item in ancestors if item.tag == "section"))
            elif not link.get("href").startswith("#"):
                self._check_link(url, link, ancestors)

    def _check_conditions(self, url, root):
        text = get_text(root.find(".//main"))
        titles = " ".join(element.get("title", "") for element in root.iter("a"))
        for name, value in split_url(url)[1]:
            assert name not in CONDITION_PARAMETERS or " ".join(value.split()) in text, name
            assert name not in SOURCE_PARAMETERS or value in titles, name

    def _check_link(self, page_url, link, ancestors):
        url = link.get("href")
        response = self.fetch_url(url)
        if response.headers["content-type"] == "application/json":  # an example may need more text than the store has
            assert response.is_success or response.status_code == 422, url
            return
        assert response.status_code == 200, url
        if not list_features(url) <= self.features:
            self.features |= list_features(url)
            self._queue.append(url)
        path, pairs = split_url(url)
        total = read_total(response.text)
        if (count := read_count(link)) is not None:
            assert total == count, url
        is_similar_word = any(item.get("id") == "similar" for item in ancestors)
        is_deferred = any("data-deferred" in item.attrib for item in ancestors)
        may_be_empty = has_class(link, "chip") or any(item.tag == "nav" for item in ancestors) or is_deferred
        assert total != 0 or may_be_empty or path == split_url(page_url)[0], url
        if path == "/word" and ("exact", "true") in pairs and " " not in dict(pairs)["word"]:
            heading = read_fragment("<h1.*?</h1>", response.text)
            assert get_text(heading.find(".//bdi")).casefold() == dict(pairs)["word"].casefold(), url
            assert dict(pairs).get("tag", "") in get_text(heading), url
        elif path == "/compare" and is_similar_word:
            words = [get_text(item).casefold() for item in read_fragment("<h1.*?</h1>", response.text).iter("a")]
            assert words[1] == get_text(ancestors[1].find("a")).casefold(), url
        elif path == "/sentence" and "rel" not in link.attrib and not has_class(link, "chip"):
            sentence = read_fragment('<p class="passage".*?</p>', response.text).find(".//span")
            assert get_text(link).endswith(get_text(sentence)), url

    def _check_form(self, page_url, form):
        """The form of the subcorpus page repeats the page that it came from."""
        if (pairs := list_form_pairs(form)) is None or form.get("role") == "search":
            return
        path, page_pairs = split_url(page_url)
        if form.get("action") != path:
            path, page_pairs = split_url(dict(page_pairs).get("target", "/"))
        expected = self.fetch_url(f"{path}?{urlencode([pair for pair in page_pairs if pair[0] != 'offset'])}")
        actual = self.fetch_url(f"{form.get('action')}?{urlencode(pairs)}")
        assert actual.status_code == 200
        assert actual.text == expected.text, pairs
        self.form_count += 1

    def _check_download(self, page_url, link, section):
        url = link.get("href")
        response = self.fetch_url(url)
        assert response.status_code == 200, url
        _, *records = csv.reader(io.StringIO(response.content.decode("utf-8-sig")))
        rows = list_rows(section)
        declared = re.fullmatch(r"All ([\d,]+) rows", link.get("title", ""))
        assert len(records) == (int(declared[1].replace(",", "")) if declared else len(rows)), url
        assert int(section.get("data-total", len(records))) == len(records), url
        offset = int(dict(split_url(page_url)[1]).get("offset", 0))
        texts = [" ".join(map(unescape_csv_cell, record)) for record in records[offset : offset + len(rows)]]
        for index, row in enumerate(rows):
            values = list_row_values(row)
            candidates = [texts[index]] if declared else texts  # a comparison shows its rows by side
            assert any(all(value.casefold() in text.casefold() for value in values) for text in candidates), (
                url,
                values,
            )
        self.download_count += 1
