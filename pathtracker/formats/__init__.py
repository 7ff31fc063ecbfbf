"""What is stored: the dataset file, the trial table, and tables as spreadsheets save them."""
