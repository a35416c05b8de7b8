"""What interfaces.py times. Each module's `workloads(frame, folder)` yields the rows of one part of the table."""
