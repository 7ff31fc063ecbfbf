-- NULL where encounters were left to chance, and where no two videos show one scene.
ALTER TABLE files ADD COLUMN arranged_encounters INTEGER;
ALTER TABLE videos ADD COLUMN scene TEXT;
