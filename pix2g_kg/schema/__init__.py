"""The types that every other package shares. Imports no sibling."""
