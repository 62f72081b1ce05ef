"""All compiled code. Each kernel has a plain NumPy twin in the tests."""
