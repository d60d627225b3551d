"""Scoring held-out replies."""
