"""The reports of an evaluation: a page, Markdown and JUnit XML."""
