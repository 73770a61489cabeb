"""Whole grids of models and datasets: plan, reduce each run once, combine, write."""
