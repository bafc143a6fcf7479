"""A parser that extracts the text, tables and figures of an HTML report."""

import base64
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

from conftest import write_csv

VOID_ELEMENTS = ("img", "meta")


class ParsedReport(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.markup, self.tags, self.open_tags = markup, [], []
        # The text of each block element, and each table as a list of rows of cell texts.
        self.blocks, self.tables = [], []
        self.feed(markup)
        assert not self.open_tags

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag not in VOID_ELEMENTS:
            self.open_tags.append(tag)
        if tag in ("h1", "h2", "h3", "p", "li", "pre", "figcaption"):
            self.blocks.append("")
        elif tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("th", "td"):
            self.tables[-1][-1].append("")

    def handle_endtag(self, tag):
        assert self.open_tags.pop() == tag

    def handle_data(self, data):
        data = data.replace("\N{NO-BREAK SPACE}", " ")
        if "table" in self.open_tags and "small" not in self.open_tags:
            self.tables[-1][-1][-1] += data
        elif "article" in self.open_tags and "table" not in self.open_tags:
            self.blocks[-1] += data

    @property
    def summary(self):
        return " ".join(self.blocks[1 : self.blocks.index(self.headings[0])])

    @property
    def headings(self):
        return [part.split("</h2>")[0] for part in self.markup.split("<h2>")[1:]]

    @property
    def figure_texts(self):
        """The list of texts in each embedded SVG figure."""
        data_urls = [attributes["src"] for tag, attributes in self.tags if tag == "img"]
        trees = [ElementTree.fromstring(base64.b64decode(url.split(",")[1])) for url in data_urls]
        return [[element.text or "" for element in tree.findall(".//{*}text")] for tree in trees]

    @property
    def all_text(self):
        cells = [cell for table in self.tables for row in table for cell in row]
        alt_texts = [attributes.get("alt", "") for _, attributes in self.tags]
        svg_texts = [text for texts in self.figure_texts for text in texts]
        return "\n".join([*self.blocks, *cells, *alt_texts, *svg_texts])

    def find_table(self, *column_names):
        """Return the first table that has `column_names`, as {first cell: {column name: cell}}."""
        header, *rows = next(table for table in self.tables if set(column_names) <= set(table[0]))
        return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def train_with_report(dslr, table, *options):
    """Train on `table` with the target y, and return the parsed HTML report and the JSON report."""
    report = dslr.run_json(
        "train", write_csv(table), "--target", "y", "--report", "page.html", *options
    )
    return ParsedReport(Path("page.html").read_text(encoding="utf-8")), report
