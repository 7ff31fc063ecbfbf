-- NULL where they are unknown, as in a study that began without these columns.
ALTER TABLE files ADD COLUMN targets INTEGER;
ALTER TABLE files ADD COLUMN occluders INTEGER;
ALTER TABLE files ADD COLUMN appearance TEXT;
ALTER TABLE videos ADD COLUMN encounters INTEGER;
