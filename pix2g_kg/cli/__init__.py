"""The pix2g command."""
