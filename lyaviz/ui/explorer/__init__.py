"""The explorer: its state, controls and panels, and what can be saved from it."""
