"""Routes for a robot of a given width, through doors and stairs, over free floor."""
