"""Densities of several parameters, fitted to samples, and what follows from them."""
