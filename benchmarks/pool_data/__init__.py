"""The accuracy of `PoolCoTraining` and its baselines on real data."""
