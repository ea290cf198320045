"""Tables as people keep them, turned into two views: the work behind ``label`` and ``predict``.

Nothing is imported here, so that ``cotrain.load`` can reach `model` without the ``tables`` extra.
"""
