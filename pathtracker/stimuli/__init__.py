"""From settings to pixels: a design draws the tracks of a scene, and `render` paints them."""
