"""Notebooks: their model, reading and writing them, and analysing their code."""
