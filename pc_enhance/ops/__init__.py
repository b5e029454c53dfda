"""Point operators, each with a plain reference."""
