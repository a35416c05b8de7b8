"""What the report and the other pages say."""
