"""The tables that features.py prints."""
