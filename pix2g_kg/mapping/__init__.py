"""The loop that runs both branches, keeps identities and emits deltas."""
