"""What one would use instead of a certified algorithm, each as strong as we could make it.

A baseline is a generator. It draws rows and buys labels through a `Run`, and yields its hypothesis
of view 1 whenever that has changed. An oracle stops it the moment that the true error of that view
reaches epsilon. No user knows that moment, and no label goes to a certificate, so the counts
flatter the baselines.
"""
