"""The tables, the figures and the page."""
