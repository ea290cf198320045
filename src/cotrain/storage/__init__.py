"""The model file. `stored` lets a learner or an algorithm of your own be saved in one."""

from cotrain._data.rows import Csr as _Csr
from cotrain._data.views import Columns as _Columns
from cotrain.storage._record import Record
from cotrain.storage._schema import Field, _unpickle, stored  # noqa: F401
from cotrain.storage._schema import Unsaved as Unsaved

__all__ = ["Field", "Record", "stored"]

# These lie below this layer, so they cannot declare their own fields.
stored("Csr", data="data", indices="indices", indptr="indptr", n_features="n_features")(_Csr)
stored("Columns", view="view", width="width", names="names")(_Columns)
