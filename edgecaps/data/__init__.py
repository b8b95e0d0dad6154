"""Loading of data sets in every supported format, behind one entry point."""
