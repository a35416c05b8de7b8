"""Columns that are made from what a formula has learnt from the rows."""
