"""Columns that are functions of others: finding them, and emulating them."""
