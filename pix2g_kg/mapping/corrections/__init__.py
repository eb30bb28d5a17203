"""An operator's corrections, which lie over the measured graph and never mix with it."""
