"""Reads the manual's Markdown: its code blocks, links and headings."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    heading: str
    introduction: str
    """The paragraph before it."""

    def commands(self):
        """Each command, with the output that the page shows for it."""
        text = self.text.replace("\\\n", "")
        if self.language == "sh":
            return [(line, "") for line in text.splitlines() if line.strip()]
        if self.language in ("console", ""):
            return [part.partition("\n")[::2] for part in re.split(r"(?m)^\$ ", text)[1:]]
        return []


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(page):
    heading = paragraph = ""
    tokens = _tokens(page)
    for before, token in pairwise(tokens):
        if before.type == "heading_open":
            heading, paragraph = token.content, ""
        elif before.type == "paragraph_open":
            paragraph = " ".join(token.content.split())
        elif token.type == "fence":
            yield Block(token.info, token.content, heading, paragraph)
            paragraph = ""


def links(page):
    inner = (child for token in _tokens(page) for child in token.children or [])
    return [target for each in inner if (target := each.attrGet("href") or each.attrGet("src"))]


def anchors(page):
    """The headings' anchors, as GitHub makes them."""
    tokens, seen = _tokens(page), Counter()
    for before, token in pairwise(tokens):
        if before.type == "heading_open":
            words = "".join(child.content for child in token.children)
            anchor = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1
