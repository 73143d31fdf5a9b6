"""Plagiarism detection among student submissions."""
