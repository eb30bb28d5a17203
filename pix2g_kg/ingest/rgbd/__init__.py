"""Colour and depth frames: their folders, and what their makers often leave unsaid."""
