"""What a folder's poses mean: which belongs to which file, and how each is to be read."""
