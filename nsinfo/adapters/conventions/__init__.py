"""What the columns and settings of each program mean, shared by its formats and objects."""
