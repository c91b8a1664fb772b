"""Finding the files, sheets and queries, and opening each as rows of cells."""
