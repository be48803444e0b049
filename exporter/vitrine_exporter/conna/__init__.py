"""Conna."""
