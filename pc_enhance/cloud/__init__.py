"""Point records and their layouts, in numpy alone."""
