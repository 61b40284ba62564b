"""The entities: tables, vectors and search. Internal: use `deixis.Linker`."""
