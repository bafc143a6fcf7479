"""Utilities that the other packages share: arrays, errors, text, files and threads."""
