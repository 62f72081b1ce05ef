"""One typed function per command. Together they are the Python API."""
