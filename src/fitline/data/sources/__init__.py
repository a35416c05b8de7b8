"""Rows that can be visited a chunk at a time, wherever they are stored."""
