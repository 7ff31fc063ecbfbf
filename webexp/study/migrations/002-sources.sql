-- Which file the videos came from, where the condition does not say. See `Dataset.source`.
ALTER TABLE files ADD COLUMN source TEXT;
