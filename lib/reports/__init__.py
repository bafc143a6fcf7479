"""Rendering of results as text, JSON, CSV and Markdown."""
