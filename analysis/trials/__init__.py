"""From trial tables to the trials that count, and who and what is in them."""
