"""The command line: parses options, calls one stage, prints and exits."""
