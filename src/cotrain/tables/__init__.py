"""Reading, writing and featurising tables.

The work needs the ``tables`` extra, which `TableViews` names if it is missing. Importing this
package and opening a model file need none.
"""

from cotrain.tables._table_views import TableViews

__all__ = ["TableViews"]
