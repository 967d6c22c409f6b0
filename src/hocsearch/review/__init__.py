"""Offline pages in which people check and correct results."""
