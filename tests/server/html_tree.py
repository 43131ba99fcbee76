"""Parses the site's HTML into an `ElementTree`, and reads its forms as a browser submits them."""

from html.parser import HTMLParser
from xml.etree.ElementTree import Element, SubElement

VOID_TAGS = {"col", "img", "input", "link", "meta"}


class TreeParser(HTMLParser):
    """It requires every element to be closed, in order."""

    def __init__(self):
        super().__init__()
        self.stack = [Element("document")]

    def handle_starttag(self, tag, attributes):
        element = SubElement(self.stack[-1], tag, {name: value or "" for name, value in attributes})
        if tag not in VOID_TAGS:
            self.stack.append(element)

    def handle_endtag(self, tag):
        assert self.stack.pop().tag == tag

    def handle_data(self, text):
        parent = self.stack[-1]
        if len(parent):
            parent[-1].tail = (parent[-1].tail or "") + text
        else:
            parent.text = (parent.text or "") + text


def parse_html(text):
    parser = TreeParser()
    parser.feed(text)
    (root,) = parser.stack
    return root


def get_text(element):
    return " ".join("".join(element.itertext()).split())


def has_class(element, name):
    return name in element.get("class", "").split()


def list_form_pairs(form):
    """Return the (name, value) pairs that an unchanged form submits, or None if a required input is empty."""
    pairs = []
    for element in form.iter():
        if "name" not in element.attrib or (element.get("type") == "checkbox" and "checked" not in element.attrib):
            continue
        if element.tag == "select":
            value = next((option for option in element if "selected" in option.attrib), element[0]).get("value")
        elif element.tag == "textarea":
            value = element.text.removeprefix("\n").replace("\n", "\r\n")
        else:
            value = element.get("value", "")
        if "required" in element.attrib and not value:
            return None
        pairs.append((element.get("name"), value))
    return pairs
