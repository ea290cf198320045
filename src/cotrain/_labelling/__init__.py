"""The record of answers, and what is derived from it: a model, batches, a review, outputs."""
