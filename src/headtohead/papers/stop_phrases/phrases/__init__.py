"""Subword phrases: counting them, choosing stop phrases, and finding them in a text."""
