"""Tests of whether samples follow a distribution."""
