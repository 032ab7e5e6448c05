"""One page about a store: study, sections, page. docs/report.md describes it."""
