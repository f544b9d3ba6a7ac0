"""A work that we cite, as a sentence and as BibTeX."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reference:
    key: str
    """What `\\cite` calls it."""
    authors: tuple[str, ...]
    """Each as `Family, Given`. A name with no comma is that of a group."""
    title: str
    """In English, so that pdfLaTeX can set it."""
    venue: str = ""
    year: int | None = None
    pages: tuple[int, int] | None = None
    url: str = ""
    note: str = ""
    original_title: str = ""
    """The title in the work's own language, if that isn't English."""

    @property
    def text(self) -> str:
        """The full citation, as plain text."""
        *others, last = (" ".join(reversed(name.split(", "))) for name in self.authors)
        authors = f"{', '.join(others)} and {last}" if others else last
        title = f"{self.original_title} ({self.title})" if self.original_title else self.title
        place = [self.venue]
        if self.year and str(self.year) not in self.venue:
            place.append(str(self.year))
        if self.pages:
            place.append(f"pp. {self.pages[0]}–{self.pages[1]}")
        parts = (authors, title, ", ".join(filter(None, place)), self.note)
        return " ".join(f"{part}." for part in parts if part)

    @property
    def bibtex(self) -> str:
        fields = {
            "author": " and ".join(name if "," in name else f"{{{name}}}" for name in self.authors),
            "title": f"{{{self.title}}}",  # The second pair of braces keeps the capitals.
            "booktitle": self.venue,
            "year": self.year,
            "pages": f"{self.pages[0]}--{self.pages[1]}" if self.pages else "",
            "url": self.url,
            "note": self.note,
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        return f"@{'inproceedings' if self.venue else 'misc'}{{{self.key},\n{lines}}}\n"


@dataclass(frozen=True)
class Citation:
    """What to cite for a study: its paper, and the data that it runs on."""

    paper: Reference
    data: Mapping[str, Reference] = field(default_factory=dict)
    """By the `source` of a data set in params.yaml, or by the name of a treebank."""

    @property
    def bibtex(self) -> str:
        """The entries of the paper and of all its data, each once."""
        return "\n".join(one.bibtex for one in dict.fromkeys([self.paper, *self.data.values()]))
