"""`deixis bench`."""
