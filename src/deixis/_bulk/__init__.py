"""Links an archive: from files and tables to an output that survives a kill."""
