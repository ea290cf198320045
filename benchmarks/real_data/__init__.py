"""Accuracy on real two-view data, beside other ways to spend the same labels."""
