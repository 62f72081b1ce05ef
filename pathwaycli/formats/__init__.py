"""Outside files in and out, on one table reader."""
