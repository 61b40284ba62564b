"""From text to ranked mentions. Internal: use `deixis.Linker`."""
