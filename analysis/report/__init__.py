"""The results for people to read: sentences, tables and the HTML page."""
