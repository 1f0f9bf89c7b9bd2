"""Widgets and page machinery that every app shares. Nothing here knows of the forest."""
