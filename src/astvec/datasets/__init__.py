"""Reading and writing tables and labeled data sets."""
